import type { Kind } from './object.ts';

export function namespacedKind(apiVersion: string, kind: string, plural = `${kind.toLowerCase()}s`): Kind {
  const slash = apiVersion.indexOf('/');
  const group = apiVersion.slice(0, Math.max(slash, 0));
  return { group, version: apiVersion.slice(slash + 1), kind, plural, namespaced: true };
}

export const clusterKind = (apiVersion: string, kind: string, plural?: string): Kind => ({
  ...namespacedKind(apiVersion, kind, plural),
  namespaced: false,
});

/** Kinds built into Kubernetes. */
export const kinds = {
  clusterRole: clusterKind('rbac.authorization.k8s.io/v1', 'ClusterRole'),
  clusterRoleBinding: clusterKind('rbac.authorization.k8s.io/v1', 'ClusterRoleBinding'),
  configMap: namespacedKind('v1', 'ConfigMap'),
  customResourceDefinition: clusterKind('apiextensions.k8s.io/v1', 'CustomResourceDefinition'),
  deployment: namespacedKind('apps/v1', 'Deployment'),
  endpointSlice: namespacedKind('discovery.k8s.io/v1', 'EndpointSlice'),
  event: namespacedKind('v1', 'Event'),
  ingress: namespacedKind('networking.k8s.io/v1', 'Ingress', 'ingresses'),
  job: namespacedKind('batch/v1', 'Job'),
  lease: namespacedKind('coordination.k8s.io/v1', 'Lease'),
  mutatingWebhookConfiguration: clusterKind(
    'admissionregistration.k8s.io/v1',
    'MutatingWebhookConfiguration',
  ),
  namespace: clusterKind('v1', 'Namespace'),
  node: clusterKind('v1', 'Node'),
  pod: namespacedKind('v1', 'Pod'),
  podTemplate: namespacedKind('v1', 'PodTemplate'),
  replicaSet: namespacedKind('apps/v1', 'ReplicaSet'),
  role: namespacedKind('rbac.authorization.k8s.io/v1', 'Role'),
  roleBinding: namespacedKind('rbac.authorization.k8s.io/v1', 'RoleBinding'),
  secret: namespacedKind('v1', 'Secret'),
  service: namespacedKind('v1', 'Service'),
  serviceAccount: namespacedKind('v1', 'ServiceAccount'),
  validatingAdmissionPolicy: clusterKind(
    'admissionregistration.k8s.io/v1',
    'ValidatingAdmissionPolicy',
    'validatingadmissionpolicies',
  ),
  validatingAdmissionPolicyBinding: clusterKind(
    'admissionregistration.k8s.io/v1',
    'ValidatingAdmissionPolicyBinding',
  ),
  statefulSet: namespacedKind('apps/v1', 'StatefulSet'),
  validatingWebhookConfiguration: clusterKind(
    'admissionregistration.k8s.io/v1',
    'ValidatingWebhookConfiguration',
  ),
} as const;

/** Whether a CRD has to supply it. */
export const isCustom = ({ group }: Kind): boolean =>
  Object.values(kinds).every((kind) => kind.group !== group);
