import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { workloadOf } from '../../../shared/api/argo/rollout-references.ts';
import type { Rollout } from '../../../shared/api/argo/rollout.ts';
import { isFinished } from '../../../shared/analysis/run.ts';
import type { Subject, Summary } from '../api.ts';
import { commands } from './commands.ts';
import { isAbortPending, isFrozen, isInvalid, isSeen, isUpdating, readTrials, stepOf } from './facts.ts';
import { retreat } from './traffic.ts';
import { treeOf } from './tree.ts';
import { experiment, unfinishedRuns } from './trials.ts';

export const rollout: Subject<Rollout> = {
  kind: argoKinds.rollout,
  shortNames: ['ro'],
  controller: 'rollout',
  summarize: (object) => summarize(object, isSeen(object)),
  async inspect(object, view) {
    const ref = workloadOf(object);
    const [workload, tree] = await Promise.all([ref && view.reads.get(ref), treeOf(object, view)]);
    return { summary: summarize(object, isSeen(object, workload)), tree };
  },
  commands,
  retreat,
  async dependents(object, { reads }) {
    const { runs, experiments } = await readTrials(object, reads);
    return [
      ...unfinishedRuns(runs),
      // One that has ended may still have pods to take down.
      ...experiments
        .filter(
          ({ status }) =>
            !isFinished(status?.phase) || status?.templateStatuses?.some(({ replicas }) => replicas),
        )
        .map((each) => ({ subject: experiment, object: each })),
    ];
  },
};

function summarize(object: Rollout, isStatusCurrent: boolean): Summary {
  const { spec, status = {} } = object;
  const counts = {
    step: isUpdating(object) && !status.abort ? stepOf(object) : undefined,
    pods: `${status.availableReplicas ?? 0}/${spec.replicas ?? 1}`,
  };
  // Until then the phase is about the past, and CI must not take it for the outcome.
  const unseen = isStatusCurrent ? pendingCommand(object) : 'the latest spec';
  if (!unseen) return { ...counts, ...standing(object) };
  return {
    ...counts,
    state: 'moving',
    phase: 'Progressing',
    message: `Towpath has yet to act on ${unseen}`,
    next: [],
  };
}

function pendingCommand(object: Rollout): string | undefined {
  const { abort, abortedAt, promoteFull, controllerPause, pauseConditions } = object.status ?? {};
  if (isInvalid(object)) return undefined;
  if (isAbortPending(object)) return 'an abort';
  if (abortedAt && !abort) return 'a retry';
  if (object.spec.paused) return undefined;
  const isResumed = controllerPause && !pauseConditions?.length && object.status?.phase === 'Paused';
  const isOverruled = promoteFull && (abortedAt || pauseConditions?.length);
  return (isResumed && !isFrozen(object)) || isOverruled ? 'a promotion' : undefined;
}

function standing(object: Rollout): Pick<Summary, 'state' | 'phase' | 'message' | 'next'> {
  const { spec, status = {} } = object;
  const { phase = 'Progressing', message } = status;
  const as = (state: Summary['state'], ...next: Summary['next']) => ({ state, phase, message, next });
  const back = isUpdating(object) && status.stableRS ? [{ verb: 'abort' } as const] : [];

  if (phase === 'Healthy') return as('done');
  if (isInvalid(object)) return as('failed');
  if (status.abort) return as('failed', { verb: 'retry' }, { verb: 'undo' });
  if (phase === 'Degraded') return as('failed', ...back);
  if (isFrozen(object)) return as('held', ...back);
  if (spec.paused) return as('held', { verb: 'resume' }, ...back);
  if (status.pauseConditions?.length)
    return as(endsByItself(object) ? 'moving' : 'held', { verb: 'promote' }, ...back);
  return as('moving', ...back.flatMap((abort) => [{ verb: 'promote', full: true } as const, abort]));
}

function endsByItself({ spec, status = {} }: Rollout): boolean {
  const { canary, blueGreen } = spec.strategy ?? {};
  return (status.pauseConditions ?? []).every(({ reason }) => {
    if (reason === 'BlueGreenPause') return blueGreen?.autoPromotionEnabled !== false;
    return (
      reason === 'CanaryPauseStep' &&
      canary?.steps?.[status.currentStepIndex ?? 0]?.pause?.duration !== undefined
    );
  });
}
