import { argoKinds } from '../../shared/api/argo/kinds.ts';
import type { Rollout } from '../../shared/api/argo/rollout.ts';
import { culpritIn, hasFailed, verdictOn } from '../../shared/delivery/analysis-gate.ts';
import {
  type Candidate,
  changeCauseOf,
  claimedWriter,
  type Fact,
  imagesIn,
} from '../../shared/delivery/candidate.ts';
import { conditionOf } from '../../shared/delivery/conditions.ts';
import { secondsAfter } from '../../shared/plan/time.ts';
import { recorded, slotTypes } from './analysis/slots.ts';
import { groupAbortCause, groupOf, isUpdatingPeer } from './group.ts';
import { editionOf } from './permission.ts';
import { isKnownToRun } from './revisions/identify.ts';
import type { Live, Snapshot } from './snapshot.ts';
import { pauseSeconds } from './strategies/steps.ts';
import { isSeen, isUpdating, stepOf, summarize } from './summary.ts';
import { newestFirst, versionOf } from './version.ts';

/** The Rollout as the delivery layer sees it. */
export function candidatesIn(snapshot: Snapshot, now: Date): Candidate[] {
  if (snapshot.state === 'gone' || snapshot.state === 'contested') return [];
  const { rollout, replicaSets, peers, workload, templateHash = '' } = snapshot;
  const { status = {}, metadata } = rollout;
  const versions = replicaSets.map((replicaSet) => versionOf(replicaSet)).sort(newestFirst);
  const current = versions.find(({ hash }) => hash === status.currentPodHash);
  const stable = versions.find(({ hash }) => hash === status.stableRS);
  const group = groupOf(rollout);
  const isAsSeen = current && isKnownToRun(current.replicaSet, templateHash) && isSeen(rollout, workload);
  return [
    {
      kind: argoKinds.rollout,
      object: rollout,
      summary: summarize(rollout, workload),
      filled:
        workload && snapshot.state === 'observed'
          ? {
              ...rollout,
              spec: { ...rollout.spec, template: snapshot.template, selector: snapshot.selector },
            }
          : undefined,
      edition: current && {
        ...editionOf(current),
        images: imagesIn(current.replicaSet.spec.template),
        changeCause: changeCauseOf(current.replicaSet) ?? (workload && changeCauseOf(workload)),
      },
      stable: status.stableRS,
      previous: versions.find(({ revision }) => revision < (stable?.revision ?? 0))?.hash,
      facts: factsOf(snapshot).filter((fact) => !!fact),
      due: endOfPause(rollout, now),
      isRunning: isUpdating(rollout) && !status.abort,
      isRetreating: isAsSeen && status.abort && !status.promoteFull,
      team: group
        ? { name: `${metadata.namespace}/${group}`, others: peers.filter(isUpdatingPeer) }
        : undefined,
    },
  ];
}

function factsOf(live: Live): (Fact | false | undefined)[] {
  const { rollout } = live;
  const { status = {} } = rollout;
  if (!isUpdating(rollout))
    return [{ id: 'promoted', what: 'promoted', at: conditionOf(status, 'Completed')?.lastTransitionTime }];
  if (status.abort) return [{ id: 'aborted', what: 'aborted', at: status.abortedAt, ...abortOf(live) }];

  const step = stepOf(rollout);
  const index = status.currentStepIndex ?? 0;
  const pause = status.pauseConditions?.at(-1);
  const advanced = (id: string, cause: string, more?: Partial<Fact>): Fact => ({
    id,
    what: 'advanced',
    step,
    cause,
    ...more,
  });
  const skipper = claimedWriter(rollout, 'status', 'currentStepIndex');
  const isSkipped =
    index > 0 && skipper && skipper.name !== claimedWriter(rollout, 'status', 'observedGeneration')?.name;
  return [
    { id: 'started', what: 'started' },
    isSkipped &&
      advanced(`skipped ${index}`, `promoted by hand past step ${index}`, {
        step: undefined,
        actor: skipper,
      }),
    pause && {
      id: `paused ${index} ${pause.reason}`,
      what: 'paused',
      at: pause.startTime,
      step,
      cause: pause.reason,
    },
    status.controllerPause && !pause && advanced(`resumed ${index}`, 'promoted by hand'),
    status.promoteFull && promotionInFull(rollout, step),
  ];
}

/** The controller sets the same field to go straight back to a blue-green version that still stands by. */
function promotionInFull(rollout: Rollout, step?: string): Fact {
  const actor = claimedWriter(rollout, 'status', 'promoteFull');
  const isOurs = actor && actor.name === claimedWriter(rollout, 'status', 'observedGeneration')?.name;
  return {
    id: 'in full',
    what: 'advanced',
    step,
    cause: `promoted in full${isOurs ? '' : ' by hand'}`,
    actor: isOurs ? undefined : actor,
  };
}

function endOfPause(rollout: Rollout, now: Date): Fact | undefined {
  const { spec, status = {} } = rollout;
  const { canary, blueGreen } = spec.strategy ?? {};
  const { currentStepIndex: index = 0, pauseConditions: [pause, another] = [] } = status;
  if (!pause || another || spec.paused || status.abort || status.promoteFull) return undefined;
  const lengths: Record<string, number | string | undefined> = {
    CanaryPauseStep: canary?.steps?.[index]?.pause?.duration,
    BlueGreenPause: blueGreen?.autoPromotionEnabled === false ? undefined : blueGreen?.autoPromotionSeconds,
  };
  const length = lengths[pause.reason];
  if (length === undefined || now < secondsAfter(pause.startTime, pauseSeconds(length) ?? 0))
    return undefined;
  return { id: `resumed ${index}`, what: 'advanced', step: stepOf(rollout), cause: 'promoted by its timer' };
}

/** A client's abort is seen before it is taken in, and the controller's own only afterwards. */
function abortOf({ rollout, trials }: Live): Pick<Fact, 'step' | 'cause' | 'actor'> {
  const { status = {} } = rollout;
  const ofGroup = groupAbortCause(status);
  if (ofGroup) return { step: stepOf(rollout), cause: ofGroup };
  if (!status.abortedAt)
    return { step: stepOf(rollout), cause: 'by hand', actor: claimedWriter(rollout, 'status', 'abort') };
  const names = slotTypes.map((type) => recorded(status, type)?.name);
  const failed = trials.runs.find((run) => names.includes(run.metadata.name) && hasFailed(verdictOn(run)));
  return { cause: (failed && culpritIn(failed)) ?? conditionOf(status, 'Progressing')?.message };
}
