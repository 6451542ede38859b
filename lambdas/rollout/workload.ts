import { workloadOf } from '../../shared/api/argo/rollout-references.ts';
import type { Rollout } from '../../shared/api/argo/rollout.ts';
import type { Deployment, LabelSelector, PodTemplate } from '../../shared/api/core.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import type { Write } from '../../shared/plan/controller.ts';
import { edit } from '../../shared/plan/writes.ts';
import { type Facts, nextToSettle, settledCount, withFacts } from '../../shared/traffic/settling.ts';
import type { Live } from './snapshot.ts';
import type { Course } from './strategies/course.ts';
import { replicasOf, type Update } from './update.ts';
import { total, type Version } from './version.ts';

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
  // Argo's rule. Anything else in the template only gets a warning.
  const { labels, annotations } = template?.metadata ?? {};
  if (Object.keys({ ...labels, ...annotations }).length > 0)
    return { problem: 'spec.template: must be empty when spec.workloadRef is set' };
  if (!workload) return { problem: `spec.workloadRef: ${workloadRef.kind} "${workloadRef.name}" not found` };

  // A PodTemplate has no spec: its template is at the top.
  const source = (workload.spec ?? workload) as { template: PodTemplate; selector?: LabelSelector };
  const inherited = selector ?? source.selector;
  return inherited
    ? { template: source.template, selector: inherited }
    : { problem: 'spec.selector: required' };
}

export interface Drain {
  writes: Write[];
  /** What proxies must learn before the Deployment's pods go. */
  facts: Facts;
  wakeAt?: Date;
  waitingFor?: string;
}

const STAND_INS = 'pods that stand in for the Deployment';

/** The Deployment that the Rollout is asked to empty, while it has pods. */
function drainable({ rollout, workload }: Pick<Live, 'rollout' | 'workload'>) {
  const { scaleDown = '', kind } = rollout.spec.workloadRef ?? {};
  if (!workload || kind !== kinds.deployment.kind || !['onsuccess', 'progressively'].includes(scaleDown))
    return undefined;
  const size = (workload as Deployment).spec.replicas ?? 1;
  return size > 0 ? { deployment: workload, size, isGradual: scaleDown === 'progressively' } : undefined;
}

/** Why the Deployment keeps its pods however long one waits: the Rollout is too small to replace them. */
export function drainHold(live: Pick<Live, 'rollout' | 'workload'>): string | undefined {
  const { deployment, size = 0 } = drainable(live) ?? {};
  const replicas = replicasOf(live.rollout);
  if (!deployment || replicas >= size) return undefined;
  return `Deployment ${deployment.metadata.name} is not scaled down, since its replica count is ${size} and the Rollout's only ${replicas}. Raise the Rollout's, or lower the Deployment's`;
}

/** Shrinks the referenced Deployment as far as the Rollout's own pods stand in for it, at any revision. */
export function drainWorkload(update: Update, course: Course): Drain {
  const { replicas, settling } = update;
  const target = drainable(update);
  if (!target || drainHold(update)) return { writes: [], facts: {} };
  const { deployment, size, isGradual } = target;

  const serving = servingVersions(update);
  const count = (pods: (version: Version) => number) => Math.min(total(serving, pods), replicas);
  const facts = { [STAND_INS]: count(({ available }) => available) };
  const sizeBeside = (pods: number) =>
    isGradual || pods === replicas ? Math.min(size, replicas - pods) : size;

  const proven = count((version) => version.proven);
  // A Service that has only just been pinned to our pods may still be sending requests to the Deployment's.
  const isFollowed = Object.entries(course.facts ?? {}).every(
    ([name, value]) => value === 0 || settledCount(settling, name) > 0,
  );
  const after = sizeBeside(isFollowed ? settledCount(settling, STAND_INS, proven) : 0);
  const { name } = deployment.metadata;
  const reason = `scale Deployment ${name} from ${size} to ${after}`;
  const writes =
    after < size ? edit(kinds.deployment, deployment, { spec: { replicas: after } }, { reason }) : [];
  if (after === sizeBeside(proven)) return { writes, facts };
  return {
    writes,
    facts,
    wakeAt: nextToSettle({ ...settling, sightings: withFacts(settling, { ...course.facts, ...facts }) }),
    waitingFor: `proxies to learn of the pods that replace Deployment ${name}'s`,
  };
}

/** A preview has no traffic, and a routed canary may have none. */
function servingVersions({ rollout, stable, current }: Update): Version[] {
  const { canary } = rollout.spec.strategy ?? {};
  if (!stable) return [];
  return canary && !canary.trafficRouting && current !== stable ? [stable, current] : [stable];
}
