import type { WorkloadStatus } from '../../shared/api/kusionstack/fields.ts';
import { kusionAnnotations } from '../../shared/api/kusionstack/names.ts';
import type { Rollout } from '../../shared/api/kusionstack/rollout.ts';
import { hasEnded, type Run } from '../../shared/api/kusionstack/run.ts';
import { conditionOf } from '../../shared/delivery/conditions.ts';
import { heldBy, holdIn, type Summary } from '../../shared/delivery/summary.ts';
import { latestCreatedFirst } from '../../shared/kube/object.ts';
import { pendingOn } from './run/commands.ts';
import { isOver } from './run/pass.ts';

/** The one under way, or else the last. */
export const latestOf = ({ status }: Rollout, runs: Run[]): Run | undefined =>
  runs.find((run) => !hasEnded(run)) ??
  runs.find(({ metadata }) => metadata.name === status?.rolloutID) ??
  runs.toSorted(latestCreatedFirst)[0];

/** It has a revision that no pod runs yet, or pods that are held on one that it has given up. */
export const isWaiting = ({
  stableRevision,
  updatedRevision,
  updatedReplicas = 0,
  replicas = 0,
}: WorkloadStatus): boolean =>
  Boolean(stableRevision) &&
  replicas > 0 &&
  (stableRevision === updatedRevision ? updatedReplicas < replicas : updatedReplicas === 0);

export const isInCanary = ({ status }: Run): boolean =>
  Boolean(status?.canaryStatus && !isOver(status.canaryStatus));

export const placeOf = (run: Run): string => (isInCanary(run) ? 'the canary' : `batch ${stepOf(run)}`);

export const stepOf = (run: Run): string =>
  isInCanary(run)
    ? 'canary'
    : `${(run.status?.batchStatus?.currentBatchIndex ?? 0) + 1}/${run.spec?.batch?.batches?.length ?? 0}`;

function podsIn(workloads: WorkloadStatus[] = []): string | undefined {
  const total = (field: 'replicas' | 'availableReplicas') =>
    workloads.reduce((sum, each) => sum + (each[field] ?? 0), 0);
  return workloads.length > 0 ? `${total('availableReplicas')}/${total('replicas')}` : undefined;
}

export function summarizeRun(run: Run, pending = pendingOn(run)): Summary {
  const { phase = 'Initial', error, targetStatuses } = run.status ?? {};
  if (hasEnded(run)) return { state: phase === 'Succeeded' ? 'done' : 'failed', phase, next: [] };

  const common = { phase, step: stepOf(run), pods: podsIn(targetStatuses) };
  const abort = { verb: 'abort' } as const;
  const progressing = conditionOf(run.status ?? {}, 'Progressing');
  if (pending)
    return {
      ...common,
      state: 'moving',
      message: `Towpath has yet to act on the command ${pending}`,
      next: [],
    };
  if (phase === 'Canceling') return { ...common, state: 'moving', next: [] };
  if (error)
    return {
      ...common,
      state: 'failed',
      fault: 'stuck',
      phase: 'Error',
      message: error.message || error.reason,
      next: [{ verb: 'retry' }, abort],
    };
  if (phase === 'Paused') return { ...common, state: 'held', next: [{ verb: 'promote' }, abort] };
  const hold = holdIn(progressing, 'Blocked');
  if (hold) return { ...common, phase: 'Blocked', ...heldBy(hold, [abort]) };
  const message = isInCanary(run)
    ? run.status?.canaryStatus?.state
    : run.status?.batchStatus?.currentBatchState;
  return { ...common, state: 'moving', message, next: [abort] };
}

export function summarizeRollout(rollout: Rollout, runs: Run[]): Summary {
  const { metadata, spec = {}, status = {} } = rollout;
  const run = latestOf(rollout, runs);
  if (run && !hasEnded(run)) return summarizeRun(run, pendingOn(run) ?? pendingOn(rollout));

  const { phase = 'Initialized', workloadStatuses: workloads = [] } = status;
  const as = (state: Summary['state'], message?: string, next: Summary['next'] = []) => ({
    state,
    phase,
    pods: podsIn(workloads),
    message,
    next,
  });
  const unseen = workloads.some(({ generation, observedGeneration }) => generation !== observedGeneration);
  if (status.observedGeneration !== metadata.generation || unseen)
    return as('moving', 'Towpath has yet to act on the latest spec');
  const fault = ['Available', 'Trigger']
    .map((type) => conditionOf(status, type))
    .find((each) => each?.status === 'False');
  if (fault) return { ...as('failed', fault.message), phase: fault.reason, fault: 'invalid' };

  const { [kusionAnnotations.trigger]: trigger, [kusionAnnotations.nextRun]: next } =
    metadata.annotations ?? {};
  const isTriggered = trigger !== undefined || next !== undefined;
  const isCanceled = run?.status?.phase === 'Canceled' && isSameRevisions(run, workloads);
  if (isCanceled && !isTriggered)
    return {
      ...as('failed', `Run ${run.metadata.name} was canceled`, [{ verb: 'retry' }]),
      phase: 'Canceled',
    };
  if (!isTriggered && !workloads.some(isWaiting)) return as('done');

  const hold = holdIn(conditionOf(status, 'Progressing'), 'Blocked');
  if (spec.disabled) return as('held', 'spec.disabled is set');
  if (hold) return { ...as('held'), ...heldBy(hold) };
  const startsByItself = isTriggered || (spec.triggerPolicy !== 'Manual' && workloads.every(isWaiting));
  return startsByItself
    ? as('moving', 'a run is about to start')
    : as('held', 'a new revision waits for a trigger', [{ verb: 'promote' }]);
}

/** Whether the workloads still ask for the revisions that this run was for. */
export const isSameRevisions = ({ status }: Run, workloads: WorkloadStatus[]): boolean =>
  (status?.targetStatuses ?? []).every((then) =>
    workloads.some(
      ({ cluster, name, updatedRevision }) =>
        cluster === then.cluster && name === then.name && updatedRevision === then.updatedRevision,
    ),
  );
