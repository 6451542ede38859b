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
import { isOver, type Pass, pause, pods, report, stop, walk, type Work } from './pass.ts';
import { onEachTarget, releaseTargets } from './targets.ts';

/** Batches are counted from 1 in words, and from 0 in the status. */
export const batchTitle = ({ run, status }: Pass): string =>
  `batch ${status.batchStatus.currentBatchIndex + 1} of ${run.spec?.batch?.batches?.length}`;

export const isLastBatch = ({ run, status }: Pass): boolean =>
  status.batchStatus.currentBatchIndex + 1 === run.spec?.batch?.batches?.length;

/** Goes through as many batches as it can, and ends the run after the last. */
export function runBatches(pass: Pass, estate: Estate): Work | undefined {
  const { run, status } = pass;
  while (status.phase === 'Progressing') {
    const index = status.batchStatus.currentBatchIndex;
    const [batch, record] = [run.spec?.batch?.batches?.[index], status.batchStatus.records[index]];
    if (!batch || !record) return stop(`spec.batch.batches no longer has a batch ${index + 1}`);
    const { targets, properties, breakpoint } = batch;
    const step = { targets, stage: { batch: { currentBatchIndex: index } } };
    const review = { batch: { batchIndex: index || undefined, targets, properties } };

    const hold = walk(pass, record, {
      '': () => {
        const marking = onEachTarget(pass, estate, step);
        if (!marking && breakpoint) pause(pass, `Paused at the breakpoint before ${batchTitle(pass)}`);
        return marking;
      },
      Pending: () => undefined,
      PreBatchStepHook: () => callHooks(pass, record, 'PreBatchStepHook', review),
      Running: () => {
        record.targets = targets.flatMap((target) => find(estate, target) ?? []).map(statusOf);
        return onEachTarget(pass, estate, step, (workload, target) => release(pass, workload, target));
      },
      PostBatchStepHook: () =>
        passGate(pass, record, properties) ?? callHooks(pass, record, 'PostBatchStepHook', review),
      ResourceRecycling: () => (isLastBatch(pass) ? finalize(pass) : undefined),
    });
    if (!isOver(record)) return hold;

    if (record.state === 'Succeeded') report(pass, 'BatchSucceeded', `Finished ${batchTitle(pass)}`);
    if (isLastBatch(pass)) status.phase = 'Succeeded';
    else status.batchStatus.currentBatchIndex++;
  }
  return undefined;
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
