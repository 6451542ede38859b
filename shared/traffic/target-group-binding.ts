import { namespacedKind } from '../kube/kinds.ts';
import type { KubeObject } from '../kube/object.ts';

/** The AWS Load Balancer Controller's kind, and that of EKS Auto Mode. */
export const targetGroupBindingKinds = ['elbv2.k8s.aws/v1beta1', 'eks.amazonaws.com/v1'].map((apiVersion) =>
  namespacedKind(apiVersion, 'TargetGroupBinding'),
);

/** Keeps a target group's members in step with a Service. */
export interface TargetGroupBinding extends KubeObject {
  spec: {
    targetGroupARN: string;
    /** With `instance` the targets are nodes, which stay the same whichever pods the Service selects. */
    targetType?: 'ip' | 'instance';
    serviceRef: { name: string; port: number | string };
  };
}
