import { workloadOf } from '../../shared/api/argo/rollout-references.ts';
import type { Rollout } from '../../shared/api/argo/rollout.ts';
import type { Deployment, LabelSelector, PodTemplate } from '../../shared/api/core.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import type { Write } from '../../shared/runtime/controller.ts';
import { edit } from '../../shared/runtime/writes.ts';
import type { Release } from './release.ts';

/** The template and selector, from the Rollout or from the object that its `workloadRef` names. */
export function podSource(
  rollout: Rollout,
  workload?: KubeObject,
): { template: PodTemplate; selector: LabelSelector } | { problem: string } {
  const { workloadRef, template, selector } = rollout.spec;
  if (!workloadRef) {
    if (!template) return { problem: 'spec.template: required, unless spec.workloadRef is set' };
    return selector ? { template, selector } : { problem: 'spec.selector: required' };
  }
  if (!workloadOf(rollout)) {
    return {
      problem: 'spec.workloadRef: must name an apps/v1 Deployment or ReplicaSet, or a v1 PodTemplate',
    };
  }
  // Go clients write an empty template back with null fields, which asks for nothing.
  const { labels, annotations } = template?.metadata ?? {};
  if (template?.spec?.containers || Object.keys({ ...labels, ...annotations }).length > 0)
    return { problem: 'spec.template: must be empty when spec.workloadRef is set' };
  if (!workload) return { problem: `spec.workloadRef: ${workloadRef.kind} "${workloadRef.name}" not found` };

  // A PodTemplate has no spec: its template is at the top.
  const source = (workload.spec ?? workload) as { template: PodTemplate; selector?: LabelSelector };
  const inherited = selector ?? source.selector;
  return inherited
    ? { template: source.template, selector: inherited }
    : { problem: 'spec.selector: required' };
}

/** During the first revision, shrinks the referenced Deployment as the Rollout's own pods take over. */
export function scaleDownWorkload({ rollout, workload, current, replicas }: Release): Write[] {
  const { scaleDown = 'never', kind } = rollout.spec.workloadRef ?? {};
  if (!workload || kind !== kinds.deployment.kind || current.revision !== 1 || scaleDown === 'never')
    return [];

  const missing = replicas - current.proven;
  const before = (workload as Deployment).spec.replicas ?? 1;
  const after = missing <= 0 ? 0 : scaleDown === 'progressively' && current.proven > 0 ? missing : before;
  if (after >= before) return [];
  const reason = `scale Deployment ${workload.metadata.name} from ${before} to ${after}`;
  return edit(kinds.deployment, workload, { spec: { replicas: after } }, { reason });
}
