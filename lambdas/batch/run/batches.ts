import type { RunTarget } from '../../../shared/api/kusionstack/run.ts';
import { nextPartition, podsFor } from '../../../shared/workloads/arithmetic.ts';
import {
  type Estate,
  find,
  isNamed,
  outageIn,
  setPartition,
  statusOf,
  titleOf,
  type Workload,
} from '../estate.ts';
import { passGate } from './gate.ts';
import { callHooks } from './hooks.ts';
import {
  andThen,
  atNextBatch,
  isOver,
  type Pass,
  paused,
  pods,
  recordOf,
  reporting,
  stop,
  type Turn,
  walk,
  withRecord,
  withStatus,
  type Work,
} from './pass.ts';
import { awaitHold } from './share.ts';
import { onEachTarget, releaseTargets } from './targets.ts';

/** Batches are counted from 1 in words, and from 0 in the status. */
export const batchTitle = ({ run, status }: Pass): string =>
  `batch ${status.batchStatus.currentBatchIndex + 1} of ${run.spec?.batch?.batches?.length}`;

export const isLastBatch = ({ run, status }: Pass): boolean =>
  status.batchStatus.currentBatchIndex + 1 === run.spec?.batch?.batches?.length;

/** Takes the current batch as far as it can. Once it is over, the run is at the next, or has ended. */
export function runBatch(start: Pass, estate: Estate): Turn {
  const { currentBatchIndex: index, records } = start.status.batchStatus;
  const batch = start.run.spec?.batch?.batches?.[index];
  if (!batch || !records[index])
    return { pass: start, work: stop(`spec.batch.batches no longer has a batch ${index + 1}`) };
  const { targets, properties, breakpoint } = batch;
  const step = { targets, stage: { batch: { currentBatchIndex: index } } };
  const review = { batch: { batchIndex: index || undefined, targets, properties } };
  const title = batchTitle(start);

  const turn = walk(start, 'batch', {
    '': (pass) => {
      const work = onEachTarget(pass, estate, step);
      return {
        pass: !work && breakpoint ? paused(pass, `Paused at the breakpoint before ${title}`) : pass,
        work,
      };
    },
    Pending: (pass) => ({ pass, work: awaitHold(pass) }),
    PreBatchStepHook: (pass) => callHooks(pass, 'PreBatchStepHook', review),
    Running: (pass) => ({
      pass: withRecord(pass, 'batch', {
        targets: targets.flatMap((target) => find(estate, target) ?? []).map(statusOf),
      }),
      work: onEachTarget(pass, estate, step, (workload, target) => release(pass, workload, target)),
    }),
    PostBatchStepHook: (pass) =>
      andThen(passGate(pass, properties), (passed) => callHooks(passed, 'PostBatchStepHook', review)),
    ResourceRecycling: (pass) => ({ pass, work: isLastBatch(pass) ? finalize(pass) : undefined }),
  });
  const record = recordOf(turn.pass, 'batch');
  if (!isOver(record)) return turn;
  const pass =
    record.state === 'Succeeded' ? reporting(turn.pass, 'BatchSucceeded', `Finished ${title}`) : turn.pass;
  return { pass: isLastBatch(pass) ? withStatus(pass, { phase: 'Succeeded' }) : atNextBatch(pass) };
}

/** Lowers the partition until the target has its share of updated pods available. */
function release(pass: Pass, workload: Workload, target: RunTarget): Work | undefined {
  const { accessor, object, replicas, observedReplicas, updatedAvailableReplicas: available } = workload;
  const title = titleOf(workload);
  if (!workload.isObserved) return { waitingFor: `the status of ${title} to catch up with its spec` };

  const goal = podsFor(target.replicas, replicas);
  if (available >= goal) {
    const surplus = isLastBatch(pass) ? observedReplicas - replicas : 0;
    return surplus > 0 ? { waitingFor: `${title} to remove ${pods(surplus)}` } : undefined;
  }
  const partition = nextPartition(target, workload, accessor.partition(object));
  const reason = `set the partition of ${title} to ${partition}, to update ${replicas - partition} of ${pods(replicas)}`;
  return {
    writes: setPartition(workload, partition, reason),
    waitingFor: `${title} to have ${pods(goal)} updated and available for ${batchTitle(pass)}: it has ${available}`,
  };
}

/** How many of its pods the batches that have begun may update. */
export function releasedOf({ run, status }: Pass, workload: Workload): number {
  const begun = (run.spec?.batch?.batches ?? []).filter(
    (_, index) => status.batchStatus.records[index]?.targets,
  );
  const own = begun.flatMap(({ targets }) => targets).filter((target) => isNamed(target, workload));
  return Math.max(0, ...own.map(({ replicas }) => podsFor(replicas, workload.replicas)));
}

export function finalize(pass: Pass): Work | undefined {
  const outage = outageIn(pass.estate);
  return releaseTargets(pass) ?? (outage ? { waitingFor: outage } : undefined);
}
