import type { Rollout, RolloutStatus } from '../../shared/api/argo/rollout.ts';
import type { Pod } from '../../shared/api/core.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { refTo } from '../../shared/kube/object.ts';
import { type Write, writeId } from '../../shared/plan/controller.ts';
import { secondsAfter } from '../../shared/plan/time.ts';
import { edit } from '../../shared/plan/writes.ts';
import { isAvailable, podsOf } from './pods.ts';
import { limitsFor } from './strategies/arithmetic.ts';
import { maxWeightOf } from './strategies/steps.ts';
import type { Update } from './update.ts';
import { ownAnnotations, total, type Version } from './version.ts';

/** A disruption budget sends no event when it has room again. */
const RECHECK_SECONDS = 30;

export const isRestartPending = ({ spec }: Rollout, status: RolloutStatus = {}): boolean =>
  spec.restartAt !== undefined && Date.parse(spec.restartAt) !== Date.parse(status.restartedAt ?? '');

function stalePods({ rollout, status, pods, now }: Update, version: Version): Pod[] {
  const restartAt = Date.parse(rollout.spec.restartAt ?? '');
  if (!isRestartPending(rollout, status) || restartAt > now.getTime()) return [];
  return podsOf(pods, version.replicaSet).filter(
    (pod) => Date.parse(pod.metadata.creationTimestamp) < restartAt,
  );
}

/** Over once no old pod is left, and no ReplicaSet still counts an evicted one as available. */
export function isRestartDone(update: Update): boolean {
  const { rollout, status, versions, now } = update;
  if (!isRestartPending(rollout, status) || Date.parse(rollout.spec.restartAt ?? '') > now.getTime())
    return false;
  return versions.every(
    (version) =>
      stalePods(update, version).length === 0 &&
      version.spare === 0 &&
      version.settled &&
      (version.replicaSet.status?.availableReplicas ?? 0) <= version.available,
  );
}

/** Replaces the pods that predate `restartAt`, one version at a time. Call it when the strategy has no move. */
export function restartPods(update: Update): { writes: Write[]; wakeAt?: Date; waitingFor?: string } {
  const { rollout, status, versions, now } = update;
  const version = versions.find((each) => each.size > 0 && stalePods(update, each).length > 0);
  const covered = version && allowance(update, version) === 0 ? version : undefined;
  // There is one spare between all versions, so the last must be gone before the next is added.
  const isSpareFree = versions.every(({ spare, settled }) => spare === 0 && settled);
  const spares = [
    ...versions.flatMap((each) => (each === covered ? [] : setSpare(each, 0))),
    ...(covered && isSpareFree ? setSpare(covered, 1) : []),
  ];
  if (spares.length > 0 || !isRestartPending(rollout, status)) return { writes: spares };

  const restartAt = new Date(rollout.spec.restartAt ?? '');
  if (restartAt > now) return { writes: [], wakeAt: restartAt };
  return {
    writes: version && versions.every(({ settled }) => settled) ? evictions(update, version) : [],
    wakeAt: secondsAfter(now, RECHECK_SECONDS),
    waitingFor: 'room to evict the pods that predate restartAt, within maxUnavailable and disruption budgets',
  };
}

/**
 * How many of a version's pods may be missing. A version that is addressed by itself keeps its last pod, unless
 * the strategy forbids a spare.
 */
function allowance(update: Update, version: Version): number {
  if (isShortOfItsWeight(update, version)) return 0;
  const { rollout, replicas } = update;
  const { size } = version;
  const { canary, blueGreen } = rollout.spec.strategy ?? {};
  const { surge, unavailable } = limitsFor(canary ?? blueGreen ?? {}, replicas);
  const isPooled = canary && !canary.trafficRouting && !canary.stableService && !canary.canaryService;
  return surge === 0 && replicas === 1 ? 1 : Math.min(unavailable, isPooled ? size : size - 1);
}

/** A canary does not follow a rise in the replica count while its traffic is on the way back. */
function isShortOfItsWeight(update: Update, { hash, size }: Version): boolean {
  const { podTemplateHash, weight = 0 } = update.status.canary?.weights?.canary ?? {};
  return podTemplateHash === hash && size < Math.floor((update.replicas * weight) / maxWeightOf(update));
}

/** The spare is hidden from `size`, so a strategy sees the same capacity throughout. */
function setSpare(version: Version, spare: 0 | 1): Write[] {
  if (version.spare === spare || !version.settled) return [];
  const changes = {
    metadata: { annotations: { [ownAnnotations.restartSpare]: spare ? 'true' : null } },
    spec: { replicas: version.size + spare },
  };
  const reason = `${spare ? 'add' : 'remove'} the spare pod that covers the restart of ${version.name}`;
  return edit(kinds.replicaSet, version.replicaSet, changes, { reason });
}

function evictions(update: Update, version: Version): Write[] {
  const { rollout, versions, replicas, pods, now, results } = update;
  const isUp = (pod: Pod) => isAvailable(pod, version.replicaSet, now);
  const up = podsOf(pods, version.replicaSet).filter(isUp).length;

  let budget = up - (version.size - allowance(update, version));
  const canary = rollout.spec.strategy?.canary;
  if (canary && !canary.trafficRouting) {
    // Every version serves, so they share one minimum.
    const elsewhere = total(versions, ({ proven }) => proven) - version.proven;
    budget = Math.min(budget, up + elsewhere - (replicas - limitsFor(canary, replicas).unavailable));
  }

  const evict = (pod: Pod): Write => ({
    op: 'evict',
    target: refTo(kinds.pod, pod),
    guard: { uid: pod.metadata.uid },
    reason: `restart ${pod.metadata.name}`,
  });
  const stale = stalePods(update, version).filter((pod) => !results.refusals.has(writeId(evict(pod))));
  const down = stale.filter((pod) => !isUp(pod));
  // A pod that is down may be about to come up, so those go alone and the budget is counted again.
  return (down.length > 0 ? down : stale.slice(0, Math.max(budget, 0))).map(evict);
}
