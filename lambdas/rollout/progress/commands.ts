import { stepHash } from '../../../shared/api/argo/hash.ts';
import { withConditions } from '../../../shared/delivery/conditions.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import { routingOf } from '../../../shared/traffic/lanes.ts';
import { groupAbortCause, withDutyToTell } from '../group.ts';
import { isRestartDone } from '../restart.ts';
import { pointerNamed } from '../strategies/services.ts';
import {
  isInRollbackWindow,
  isPromoted,
  isSuspended,
  normal,
  type Update,
  warning,
  wasResumed,
} from '../update.ts';
import { oldestFirst, type Version } from '../version.ts';
import { cleanSlate, type Decision, promote, stepIndexOf, unpaused } from './decision.ts';

/** What a user has asked for since the last pass, in order of precedence. No command is dropped without an Event. */
export const obeyCommands = (update: Update): Decision | undefined =>
  startOver(update) ??
  findStableAgain(update) ??
  firstDeploy(update) ??
  nothingToCommand(update) ??
  newAbort(update) ??
  endAbort(update) ??
  dropPausesToPromote(update) ??
  finishRestart(update);

/** A client's abort is `abort` alone. We add `abortedAt` when we have taken it in. */
const isNewAbort = ({ status }: Update) => Boolean(status.abort) && !status.abortedAt;

const ignored = ({ rollout }: Update, command: string, why: string) =>
  warning(rollout, 'CommandIgnored', `Ignored ${command}: ${why}`);

/** Refuses the promotions that are waiting in the status, for a decision that wipes them. */
const ignoredPromotions = (update: Update, why: string) => [
  ...(wasResumed(update) ? [ignored(update, 'promote', why)] : []),
  ...(update.status.promoteFull ? [ignored(update, 'promote in full', why)] : []),
];

/** A new template, or an edit to the steps, begins the update again. */
function startOver(update: Update): Decision | undefined {
  const { rollout, status, current } = update;
  const canary = rollout.spec.strategy?.canary;
  const currentStepHash = canary && stepHash(canary.steps);
  const isNewTemplate = status.currentPodHash !== current.hash;
  const isSame = !isNewTemplate && (status.currentStepHash || undefined) === currentStepHash;
  if (isSame || update.obstacle) return undefined;

  const skipsSteps = isPromoted(update) || isInRollbackWindow(update);
  const keepsAbort = isNewTemplate ? update.isAbortedAhead : isNewAbort(update);
  const why = `revision ${current.revision} started over before it took effect`;
  return {
    reason: isNewTemplate ? `start revision ${current.revision}` : 'start over with the edited steps',
    changes: {
      ...cleanSlate(update, skipsSteps ? 'end' : 'first'),
      currentPodHash: current.hash,
      currentStepHash,
      abort: keepsAbort || undefined,
      promoteFull: (!keepsAbort && isStillStandingBy(update)) || undefined,
    },
    events: [
      ...(skipsSteps && isNewTemplate && canary?.steps?.length
        ? [normal(rollout, 'SkipSteps', `Going back to ${current.name} without the steps`)]
        : []),
      ...(isNewAbort(update) && !keepsAbort ? [ignored(update, 'abort', why)] : []),
      ...ignoredPromotions(update, why),
    ],
  };
}

/** Blue-green goes straight back to a former active version that is still inside its scale-down delay. */
function isStillStandingBy({ rollout, current, stable, now }: Update): boolean {
  const predatesStable = (current.earlierRevisions.at(-1) ?? Infinity) < (stable?.revision ?? 0);
  const isWaiting = current.scaleDownAt !== undefined && current.scaleDownAt > now;
  return Boolean(rollout.spec.strategy?.blueGreen) && predatesStable && isWaiting;
}

/** A status that has been lost, or that names a ReplicaSet which is gone, is no reason to skip the steps. */
function findStableAgain(update: Update): Decision | undefined {
  const { rollout, status, current, stable, others } = update;
  if (stable) return undefined;
  const { canary, blueGreen } = rollout.spec.strategy ?? {};
  const service =
    blueGreen?.activeService ?? routingOf(rollout, status)?.stableService ?? canary?.stableService;
  const selected = pointerNamed(update, service)?.hash;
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

function firstDeploy(update: Update): Decision | undefined {
  if (update.stable || isSuspended(update)) return undefined;
  const promotion = promote(update, 'first deploy');
  // Left in place for the next rule to refuse.
  return { ...promotion, changes: { ...promotion.changes, abort: update.status.abort } };
}

function nothingToCommand(update: Update): Decision | undefined {
  const { status } = update;
  const isOffTheEnd = status.currentStepIndex !== stepIndexOf(update, 'end');
  const hasLeftovers = status.abort || status.promoteFull || status.controllerPause || isOffTheEnd;
  if (!isPromoted(update) || !hasLeftovers) return undefined;
  const why = 'no update is under way';
  return {
    reason: why,
    changes: cleanSlate(update, 'end'),
    events: [...(status.abort ? [ignored(update, 'abort', why)] : []), ...ignoredPromotions(update, why)],
  };
}

export function abort(update: Update, cause?: string): Decision {
  const { rollout, status, current, now } = update;
  const message = `Rollout aborted update to revision ${current.revision}${cause ? `: ${cause}` : ''}`;
  const aborted = { type: 'Progressing', status: 'False', reason: 'RolloutAborted', message };
  return {
    reason: message,
    changes: {
      ...unpaused,
      abort: true,
      abortedAt: timestamp(now),
      promoteFull: undefined,
      currentStepIndex: stepIndexOf(update, 'first'),
      blueGreen: { ...status.blueGreen, scaleUpPreviewCheckPoint: undefined },
      conditions: withConditions('argo', withDutyToTell(update), [aborted], now),
    },
    events: [
      warning(rollout, 'RolloutAborted', message),
      ...ignoredPromotions(update, 'an abort overrides it'),
    ],
  };
}

const newAbort = (update: Update) =>
  isNewAbort(update) ? { ...abort(update, groupAbortCause(update.status)), isSaved: true } : undefined;

/** A retry clears `abort`; a full promotion overrides it. Either way the update begins afresh. */
function endAbort(update: Update): Decision | undefined {
  const { status } = update;
  if (!status.abortedAt) return undefined;
  if (!status.abort || status.promoteFull) {
    const reason = status.promoteFull ? 'promote the aborted update in full' : 'retry the aborted update';
    return { reason, changes: { ...cleanSlate(update, 'first'), promoteFull: status.promoteFull } };
  }
  // With no pause to clear, a client's promote raises the step index.
  const currentStepIndex = stepIndexOf(update, 'first');
  if (status.currentStepIndex === currentStepIndex) return undefined;
  const why = 'the update is aborted; retry it first';
  return { reason: why, changes: { currentStepIndex }, events: [ignored(update, 'promote', why)] };
}

function dropPausesToPromote({ status }: Update): Decision | undefined {
  if (!status.promoteFull || !(status.controllerPause || status.pauseConditions?.length)) return undefined;
  return { reason: 'promote in full', changes: unpaused };
}

function finishRestart(update: Update): Decision | undefined {
  if (update.obstacle || !isRestartDone(update)) return undefined;
  return { reason: 'every pod has been restarted', changes: { restartedAt: update.rollout.spec.restartAt } };
}
