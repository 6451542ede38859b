import { kusionAnnotations } from '../../../shared/api/kusionstack/names.ts';
import {
  progressingInfo,
  progressingInfoOf,
  type Stage,
} from '../../../shared/api/kusionstack/progressing-info.ts';
import type { RunTarget } from '../../../shared/api/kusionstack/run.ts';
import {
  type Estate,
  find,
  isCanaryResource,
  outageIn,
  patchMetadata,
  runAtWork,
  titleOf,
  type Workload,
} from '../estate.ts';
import { type Work, making, type Pass, stop, together } from './pass.ts';

/** Marks each target as this run's, and then does `work` on it. They all go on side by side. */
export function onEachTarget(
  pass: Pass,
  estate: Estate,
  { targets, stage }: { targets: RunTarget[]; stage: Stage },
  work: (workload: Workload, target: RunTarget) => Work | undefined = () => undefined,
): Work | undefined {
  const { name } = pass.run.metadata;
  const annotations = progressingInfo(pass.run, stage);
  const each = (target: RunTarget): Work | undefined => {
    const title = titleOf({ ...target, cluster: target.cluster ?? '', accessor: estate.accessor });
    const outage = outageIn(estate, [target]);
    if (outage) return { waitingFor: outage };
    const workload = find(estate, target);
    if (!workload) return stop(`WorkloadNotFound: ${title} does not exist`);
    const other = runAtWork(workload, pass.allRuns, name);
    if (other) return stop(`RolloutRun ${other} is at work on ${title}`);
    const obstacle = 'batch' in stage && estate.accessor.obstacle(workload.object);
    if (obstacle) return stop(`${title} cannot be released in batches: ${obstacle}`);
    return (
      making(patchMetadata(workload, { annotations }, `mark ${title} as part of run ${name}`)) ??
      work(workload, target)
    );
  };
  return together(targets.map(each));
}

/** Finds the targets by their marks, so one that has left the spec is released too. */
export function releaseTargets({ run, estate }: Pass): Work | undefined {
  const annotations = { [kusionAnnotations.progressingInfo]: null };
  const writes = (estate?.workloads ?? [])
    .filter(({ object }) => progressingInfoOf(object.metadata)?.rolloutID === run.metadata.name)
    .filter(({ object }) => !isCanaryResource(object))
    .flatMap((workload) =>
      patchMetadata(workload, { annotations }, `remove the run's mark from ${titleOf(workload)}`),
    );
  return making(writes);
}
