import { kusionAnnotations, kusionLabels } from '../../../shared/api/kusionstack/names.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { MAX_PARTITION } from '../../../shared/workloads/accessor.ts';
import { HOME, matches, patchMetadata, runAtWork, setPartition, titleOf, type Workload } from '../estate.ts';
import type { RolloutView } from '../snapshot.ts';

const keeperOf = ({ object }: Workload) => object.metadata.annotations?.[kusionAnnotations.rolloutName];

/** Two Rollouts would each release the workload by their own strategy, so the first to mark it keeps it. */
export function rivalry({ rivals }: RolloutView, workloads: Workload[]): string | undefined {
  const isKept = (workload: Workload) =>
    rivals.some(
      ({ metadata, spec }) =>
        metadata.name === keeperOf(workload) &&
        spec?.workloadRef?.kind === workload.accessor.kind.kind &&
        matches(spec.workloadRef.match, workload),
    );
  const kept = workloads.find(isKept);
  return kept && `${titleOf(kept)} is managed by Rollout ${keeperOf(kept)}`;
}

/** The label is what has the webhook hold a change back. */
export const claim = ({ rollout: { metadata } }: RolloutView, workloads: Workload[]): Write[] =>
  workloads.flatMap((workload) => {
    const labels = { [kusionLabels.workload]: workload.accessor.kind.kind.toLowerCase() };
    const annotations = { [kusionAnnotations.rolloutName]: metadata.name };
    return patchMetadata(
      workload,
      { labels, annotations },
      `mark ${titleOf(workload)} as managed by Rollout ${metadata.name}`,
    );
  });

/** Lets go of every workload but those to `keep`, since nothing would release what was held back from then on. */
export function disown({ rollout, estate }: RolloutView, keep: Workload[]): Write[] {
  const labels = { [kusionLabels.workload]: null, [kusionLabels.controlledBy]: null };
  const annotations = { [kusionAnnotations.rolloutName]: null };
  return (estate?.workloads ?? [])
    .filter((workload) => keeperOf(workload) === rollout.metadata.name && !keep.includes(workload))
    .flatMap((workload) => {
      const { accessor, object, isObserved, stableRevision, updatedRevision } = workload;
      const title = titleOf(workload);
      // A hold with a revision behind it stays, as does any partition that somebody else chose.
      const isIdleHold =
        accessor.partition(object) === MAX_PARTITION && isObserved && stableRevision === updatedRevision;
      return isIdleHold
        ? setPartition(workload, 0, `stop holding ${title}`)
        : patchMetadata(workload, { labels, annotations }, `stop managing ${title}`);
    });
}

/** Where no webhook can raise the partition along with a new template, it is raised beforehand. */
export const holdAtRest = ({ hasHoldingWebhook, allRuns }: RolloutView, workloads: Workload[]): Write[] =>
  workloads
    .filter(({ cluster }) => cluster !== HOME || !hasHoldingWebhook)
    .filter(({ accessor, object, isObserved }) => isObserved && !accessor.obstacle(object))
    .filter((each) => each.stableRevision === each.updatedRevision || each.updatedReplicas === 0)
    .filter((workload) => !runAtWork(workload, allRuns))
    .flatMap((workload) =>
      setPartition(workload, MAX_PARTITION, `hold ${titleOf(workload)} until its next run`),
    );
