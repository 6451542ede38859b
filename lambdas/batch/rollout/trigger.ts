// A run is started in three writes: its name is saved on the Rollout, in the write that takes the trigger; the run is
// created; and the name is cleared. Whichever of them an invocation dies after, there is exactly one run.
import type { WorkloadStatus } from '../../../shared/api/kusionstack/fields.ts';
import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kusionAnnotations } from '../../../shared/api/kusionstack/names.ts';
import type { Rollout } from '../../../shared/api/kusionstack/rollout.ts';
import type { Strategy } from '../../../shared/api/kusionstack/strategy.ts';
import type { Hold } from '../../../shared/api/towpath/history.ts';
import { waitFor } from '../../../shared/delivery/hold.ts';
import { shortHash } from '../../../shared/delivery/names.ts';
import { type KubeEvent, type Write, writeId } from '../../../shared/plan/controller.ts';
import { create, eventAbout, patch } from '../../../shared/plan/writes.ts';
import { HOME, isReady, outageIn, runAtWork, titleOf, type Workload } from '../estate.ts';
import type { Occasion } from '../occasion.ts';
import { commandIn, orderUnknown } from '../run/commands.ts';
import type { RolloutView } from '../snapshot.ts';
import { runProblems } from '../validate.ts';
import { runMetadata, runSpecOf } from './expand.ts';

const RUN_NAME = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?){0,2}$/;
const { trigger: TRIGGER, nextRun: NEXT_RUN, triggeredFor: TRIGGERED_FOR } = kusionAnnotations;

export interface Start {
  writes?: Write[];
  waitingFor?: string;
  /** Why a run that is due cannot be created. */
  failure?: string;
  hold?: Hold;
}

const annotate = (rollout: Rollout, annotations: object, reason: string, events?: KubeEvent[]) =>
  patch(kusionKinds.rollout, rollout, { metadata: { annotations } }, { reason, events });

function refuse(rollout: Rollout, annotation: string, why: string): Write[] {
  const message = `Refused the trigger: ${why}`;
  const event = eventAbout(kusionKinds.rollout, rollout, {
    type: 'Warning',
    reason: 'TriggerRefused',
    message,
  });
  return annotate(rollout, { [annotation]: null }, `refuse the trigger: ${why}`, [event]);
}

export const revisionsOf = (workloads: WorkloadStatus[]): string =>
  shortHash(workloads.map(({ cluster = HOME, name, updatedRevision }) => [cluster, name, updatedRevision]));

/** Removes the annotations that have served their purpose, one in a pass. */
export function tidyTrigger({ rollout, runs, current, estate }: RolloutView, workloads: Workload[]): Write[] {
  const {
    [NEXT_RUN]: next,
    [TRIGGER]: trigger,
    [TRIGGERED_FOR]: revisions,
  } = rollout.metadata.annotations ?? {};
  if (runs.some(({ metadata }) => metadata.name === next)) {
    return annotate(rollout, { [NEXT_RUN]: null }, `note that run ${next} exists`);
  }
  if (current && trigger !== undefined)
    return refuse(rollout, TRIGGER, `run ${current.run.metadata.name} is under way`);
  if (revisions === undefined || outageIn(estate) || revisions === revisionsOf(workloads)) return [];
  return annotate(rollout, { [TRIGGERED_FOR]: null }, "note that the workloads' revisions have changed");
}

/** For a Rollout that is available and has no run under way. */
export function start(
  view: RolloutView,
  strategy: Strategy,
  workloads: Workload[],
  { results, permit }: Occasion,
): Start {
  const { rollout, allRuns } = view;
  const { [NEXT_RUN]: next, [TRIGGER]: trigger } = rollout.metadata.annotations ?? {};
  const idle = next === undefined && trigger === undefined ? whyIdle(rollout, workloads) : undefined;
  if (idle) return idle;
  const obstacle = obstacleTo(view, workloads);
  if (obstacle) return { waitingFor: obstacle };
  // To start a run moves nothing yet. Each of its steps asks again.
  const hold = permit.holdAt(0);
  if (hold) return { waitingFor: waitFor(hold), hold };

  const name = next ?? (trigger && RUN_NAME.test(trigger) ? trigger : generatedName(rollout));
  if (allRuns.some(({ metadata }) => metadata.name === name)) {
    const failure = `there is already a RolloutRun named ${name}`;
    return { writes: refuse(rollout, next === undefined ? TRIGGER : NEXT_RUN, failure) };
  }
  const spec = runSpecOf(rollout, strategy, workloads);
  const [problem] = runProblems({ spec });
  if (problem) return { failure: `the run would be invalid: ${problem}` };

  if (next === undefined) {
    const annotations = { [NEXT_RUN]: name, [TRIGGER]: null, [TRIGGERED_FOR]: revisionsOf(workloads) };
    const cause = trigger === undefined ? 'every workload has a revision waiting' : 'it was triggered';
    const command =
      trigger === undefined ? commandIn({ kind: kusionKinds.rollout, object: rollout }) : undefined;
    const events = command === undefined ? [] : [orderUnknown(rollout, command, `It goes to run ${name}`)];
    return { writes: annotate(rollout, annotations, `decide to start run ${name}, since ${cause}`, events) };
  }
  const created = eventAbout(kusionKinds.rollout, rollout, {
    reason: 'SucceedCreate',
    message: `Created RolloutRun ${name}`,
  });
  const why = { reason: `create RolloutRun ${name}`, events: [created] };
  const writes = create(kusionKinds.run, { metadata: runMetadata(rollout, name), spec }, why);
  const [refusal] = writes.flatMap((write) => results.refusals.get(writeId(write)) ?? []);
  return refusal ? { failure: refusal.message } : { writes };
}

const generatedName = ({ metadata: { name, uid, resourceVersion } }: Rollout) =>
  `${name.slice(0, 200).replace(/[.-]+$/, '')}-${parseInt(shortHash([uid, resourceVersion]), 16)
    .toString(36)
    .slice(-5)}`;

/** It has a new revision that no pod runs yet, or has gone back to its stable one while some pods are held on another. */
const isWaiting = ({
  isObserved,
  stableRevision,
  updatedRevision,
  updatedReplicas,
  strays,
  accessor,
  object,
}: Workload) =>
  isObserved &&
  !!stableRevision &&
  (stableRevision === updatedRevision
    ? strays.some(isReady) && accessor.partition(object) > 0
    : updatedReplicas === 0);

/** Absent if a run is due without a trigger. */
function whyIdle({ metadata, spec }: Rollout, workloads: Workload[]): Start | undefined {
  const byHand = `the annotation ${TRIGGER}`;
  const behind = workloads.find((workload) => !isWaiting(workload));
  if (!workloads.some(isWaiting)) {
    const partial = workloads.find(
      (each) => each.stableRevision !== each.updatedRevision && each.updatedReplicas > 0,
    );
    return { waitingFor: partial && `a new template or ${byHand}: ${titleOf(partial)} is partly updated` };
  }
  if (spec?.triggerPolicy === 'Manual')
    return { waitingFor: `${byHand}, since the trigger policy is Manual` };
  if (behind) return { waitingFor: `${titleOf(behind)} to have a new revision too, or ${byHand}` };
  const isRepeat = metadata.annotations?.[TRIGGERED_FOR] === revisionsOf(workloads);
  return isRepeat
    ? { waitingFor: `a new template or ${byHand}: these revisions have had their run` }
    : undefined;
}

/** A trigger is kept until none of these is in the way. */
function obstacleTo({ rollout, estate, allRuns }: RolloutView, workloads: Workload[]): string | undefined {
  if (rollout.spec?.disabled) return 'spec.disabled to be unset';
  const [other] = workloads.flatMap((workload) => runAtWork(workload, allRuns) ?? []);
  if (other) return `RolloutRun ${other} to end`;
  const unobserved = workloads.find(({ isObserved }) => !isObserved);
  if (unobserved) return `the status of ${titleOf(unobserved)} to catch up with its spec`;
  return outageIn(estate) ?? (workloads.length === 0 ? 'a workload to match spec.workloadRef' : undefined);
}
