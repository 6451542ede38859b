import { stepHash } from '../../../shared/api/argo/hash.ts';
import { routingOf } from '../../../shared/api/argo/rollout-references.ts';
import { withCondition } from '../../../shared/api/condition-list.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import {
  isInRollbackWindow,
  isPromoted,
  isSuspended,
  normal,
  type Release,
  warning,
  wasResumed,
} from '../release.ts';
import { isRestartDone } from '../restart.ts';
import { pointerNamed } from '../strategies/services.ts';
import { oldestFirst, type Version } from '../version.ts';
import { cleanSlate, promote, stepIndexOf, type Transition, unpaused } from './transition.ts';

/** What a user has asked for since the last pass, in order of precedence. No command is dropped without an Event. */
export const obeyCommands = (release: Release): Transition | undefined =>
  startOver(release) ??
  findStableAgain(release) ??
  firstDeploy(release) ??
  nothingToCommand(release) ??
  newAbort(release) ??
  endAbort(release) ??
  dropPausesToPromote(release) ??
  finishRestart(release);

/** A client's abort is `abort` alone. We add `abortedAt` when we have taken it in. */
const isNewAbort = ({ status }: Release) => Boolean(status.abort) && !status.abortedAt;

const ignored = ({ rollout }: Release, command: string, why: string) =>
  warning(rollout, 'CommandIgnored', `Ignored ${command}: ${why}`);

/** Refuses the promotions that are waiting in the status, for a transition that wipes them. */
const ignoredPromotions = (release: Release, why: string) => [
  ...(wasResumed(release) ? [ignored(release, 'promote', why)] : []),
  ...(release.status.promoteFull ? [ignored(release, 'promote in full', why)] : []),
];

/** A new template, or an edit to the steps, begins the update again. */
function startOver(release: Release): Transition | undefined {
  const { rollout, status, current } = release;
  const canary = rollout.spec.strategy?.canary;
  const currentStepHash = canary && stepHash(canary.steps);
  const isNewTemplate = status.currentPodHash !== current.hash;
  const isSame = !isNewTemplate && (status.currentStepHash || undefined) === currentStepHash;
  if (isSame || release.obstacle) return undefined;

  const skipsSteps = isPromoted(release) || isInRollbackWindow(release);
  const keepsAbort = isNewTemplate ? release.isAbortedAhead : isNewAbort(release);
  const why = `revision ${current.revision} started over before it took effect`;
  return {
    reason: isNewTemplate ? `start revision ${current.revision}` : 'start over with the edited steps',
    changes: {
      ...cleanSlate(release, skipsSteps ? 'end' : 'first'),
      currentPodHash: current.hash,
      currentStepHash,
      abort: keepsAbort || undefined,
      promoteFull: (!keepsAbort && isStillStandingBy(release)) || undefined,
    },
    events: [
      ...(skipsSteps && isNewTemplate && canary?.steps?.length
        ? [normal(rollout, 'SkipSteps', `Going back to ${current.name} without the steps`)]
        : []),
      ...(isNewAbort(release) && !keepsAbort ? [ignored(release, 'abort', why)] : []),
      ...ignoredPromotions(release, why),
    ],
  };
}

/** Blue-green goes straight back to a former active version that is still inside its scale-down delay. */
function isStillStandingBy({ rollout, current, stable, now }: Release): boolean {
  const predatesStable = (current.earlierRevisions.at(-1) ?? Infinity) < (stable?.revision ?? 0);
  const isWaiting = current.scaleDownAt !== undefined && current.scaleDownAt > now;
  return Boolean(rollout.spec.strategy?.blueGreen) && predatesStable && isWaiting;
}

/** A status that has been lost, or that names a ReplicaSet which is gone, is no reason to skip the steps. */
function findStableAgain(release: Release): Transition | undefined {
  const { rollout, status, current, stable, others } = release;
  if (stable) return undefined;
  const { canary, blueGreen } = rollout.spec.strategy ?? {};
  const service =
    blueGreen?.activeService ?? routingOf(rollout, status)?.stableService ?? canary?.stableService;
  const selected = pointerNamed(release, service)?.hash;
  const isServing = ({ hash, scaleDownAt }: Version) =>
    selected ? hash === selected : !status.stableRS && !scaleDownAt;
  const [serving] = others.filter((version) => version.available > 0 && isServing(version)).sort(oldestFirst);
  if (!serving) return undefined;
  const message = `Revision ${serving.revision} is serving, so it counts as stable until revision ${current.revision} is promoted`;
  return {
    reason: message,
    changes: { stableRS: serving.hash },
    events: [warning(rollout, 'StableRecovered', message)],
  };
}

function firstDeploy(release: Release): Transition | undefined {
  if (release.stable || isSuspended(release)) return undefined;
  const promotion = promote(release, 'first deploy');
  // Left in place for the next rule to refuse.
  return { ...promotion, changes: { ...promotion.changes, abort: release.status.abort } };
}

function nothingToCommand(release: Release): Transition | undefined {
  const { status } = release;
  const isOffTheEnd = status.currentStepIndex !== stepIndexOf(release, 'end');
  const hasLeftovers = status.abort || status.promoteFull || status.controllerPause || isOffTheEnd;
  if (!isPromoted(release) || !hasLeftovers) return undefined;
  const why = 'no update is under way';
  return {
    reason: why,
    changes: cleanSlate(release, 'end'),
    events: [...(status.abort ? [ignored(release, 'abort', why)] : []), ...ignoredPromotions(release, why)],
  };
}

export function abort(release: Release, cause?: string): Transition {
  const { rollout, status, current, now } = release;
  const message = `Rollout aborted update to revision ${current.revision}${cause ? `: ${cause}` : ''}`;
  const aborted = { type: 'Progressing', status: 'False', reason: 'RolloutAborted', message };
  return {
    reason: message,
    changes: {
      ...unpaused,
      abort: true,
      abortedAt: timestamp(now),
      promoteFull: undefined,
      currentStepIndex: stepIndexOf(release, 'first'),
      blueGreen: { ...status.blueGreen, scaleUpPreviewCheckPoint: undefined },
      conditions: withCondition(status.conditions, aborted, now),
    },
    events: [
      warning(rollout, 'RolloutAborted', message),
      ...ignoredPromotions(release, 'an abort overrides it'),
    ],
  };
}

const newAbort = (release: Release) =>
  isNewAbort(release) ? { ...abort(release), isSaved: true } : undefined;

/** A retry clears `abort`; a full promotion overrides it. Either way the update begins afresh. */
function endAbort(release: Release): Transition | undefined {
  const { status } = release;
  if (!status.abortedAt) return undefined;
  if (!status.abort || status.promoteFull) {
    const reason = status.promoteFull ? 'promote the aborted update in full' : 'retry the aborted update';
    return { reason, changes: { ...cleanSlate(release, 'first'), promoteFull: status.promoteFull } };
  }
  // With no pause to clear, a client's promote raises the step index.
  const currentStepIndex = stepIndexOf(release, 'first');
  if (status.currentStepIndex === currentStepIndex) return undefined;
  const why = 'the update is aborted; retry it first';
  return { reason: why, changes: { currentStepIndex }, events: [ignored(release, 'promote', why)] };
}

function dropPausesToPromote({ status }: Release): Transition | undefined {
  if (!status.promoteFull || !(status.controllerPause || status.pauseConditions?.length)) return undefined;
  return { reason: 'promote in full', changes: unpaused };
}

function finishRestart(release: Release): Transition | undefined {
  if (release.obstacle || !isRestartDone(release)) return undefined;
  return { reason: 'every pod has been restarted', changes: { restartedAt: release.rollout.spec.restartAt } };
}
