import type { RolloutStatus } from '../../../shared/api/argo/rollout.ts';
import { selectorString } from '../../../shared/api/selector.ts';
import { isPromoted, type Update, versionWithHash } from '../update.ts';
import type { Course } from '../strategies/course.ts';
import { total, type Version } from '../version.ts';

type Count = 'replicas' | 'readyReplicas' | 'availableReplicas';

/** Zero is left out of the status, as Argo's clients expect. */
const sum = (versions: Version[], count: Count) =>
  total(versions, ({ replicaSet }) => replicaSet.status?.[count] ?? 0) || undefined;

/** The status with pod counts, selectors and weights as they were observed. */
export function withObservations(update: Update, { seen }: Course): RolloutStatus {
  const { status, versions, current, selector, rollout, workload } = update;
  // Autoscalers must measure only the pods that serve: for blue-green, the active ones.
  const active = versionWithHash(update, seen?.blueGreen?.activeSelector);
  const serving = active ? [active] : versions;
  return {
    ...status,
    observedGeneration: String(rollout.metadata.generation),
    workloadObservedGeneration: workload?.metadata.generation?.toString(),
    replicas: sum(versions, 'replicas'),
    updatedReplicas: sum([current], 'replicas'),
    readyReplicas: sum(serving, 'readyReplicas'),
    availableReplicas: sum(serving, 'availableReplicas'),
    HPAReplicas: sum(serving, 'replicas'),
    selector: selectorString(active?.replicaSet.spec.selector ?? selector),
    canary: { ...status.canary, weights: seen?.canary?.weights },
    blueGreen: {
      ...status.blueGreen,
      activeSelector: seen?.blueGreen?.activeSelector,
      previewSelector: seen?.blueGreen?.previewSelector,
    },
    alb: seen?.alb,
    albs: seen?.albs,
  };
}

/** Promoted, with all its pods available and no others in service. */
export function isUp(update: Update, status: RolloutStatus): boolean {
  const { replicas, rollout, current } = update;
  const isSettled = rollout.spec.strategy?.blueGreen
    ? status.blueGreen?.activeSelector === current.hash
    : (status.replicas ?? 0) === replicas;
  return (
    isPromoted(update) &&
    isSettled &&
    (status.updatedReplicas ?? 0) === replicas &&
    (status.availableReplicas ?? 0) === replicas
  );
}

/** Whether `status` is further along than the one stored. */
export function hasProgressed({ rollout }: Update, status: RolloutStatus): boolean {
  const before = rollout.status ?? {};
  const change = (count: (status: RolloutStatus) => number | undefined) =>
    (count(status) ?? 0) - (count(before) ?? 0);
  const position = ({ currentPodHash, stableRS, currentStepIndex, blueGreen }: RolloutStatus) =>
    [
      currentPodHash,
      stableRS,
      currentStepIndex,
      blueGreen?.activeSelector,
      blueGreen?.previewSelector,
      blueGreen?.scaleUpPreviewCheckPoint,
    ].join();
  return (
    position(status) !== position(before) ||
    change(({ updatedReplicas }) => updatedReplicas) !== 0 ||
    change(({ replicas = 0, updatedReplicas = 0 }) => replicas - updatedReplicas) < 0 ||
    change(({ readyReplicas }) => readyReplicas) > 0 ||
    change(({ availableReplicas }) => availableReplicas) > 0
  );
}
