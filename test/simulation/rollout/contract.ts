// What a Rollout's spec and status mean, by Argo's documented rules. Nothing here comes from the planner.

export function rollingLimits({ spec }: any): { surge: number; unavailable: number } {
  const { maxSurge = '25%', maxUnavailable = '25%' } = spec.strategy.canary ?? spec.strategy.blueGreen;
  const pods = (amount: number | string) =>
    typeof amount === 'number' ? amount : (spec.replicas * Number(amount.slice(0, -1))) / 100;
  const [surge, unavailable] = [Math.ceil(pods(maxSurge)), Math.floor(pods(maxUnavailable))];
  return { surge, unavailable: surge + unavailable === 0 ? 1 : unavailable };
}

export const isBasicCanary = ({ spec }: any): boolean =>
  Boolean(spec.strategy.canary && !spec.strategy.canary.trafficRouting);

export const stepsOf = ({ spec }: any): any[] => spec.strategy.canary?.steps ?? [];

export const stepsReached = (rollout: any): any[] =>
  stepsOf(rollout).slice(0, (rollout.status?.currentStepIndex ?? 0) + 1);

export const isPastSteps = (rollout: any): boolean =>
  (rollout.status?.currentStepIndex ?? 0) >= stepsOf(rollout).length;

export const weightsReached = (rollout: any): number[] => [
  0,
  ...stepsReached(rollout).flatMap((step) => step.setWeight ?? []),
];

/** The canary's size where a `setCanaryScale` step has untied it from the weight. */
export function sizeSetByHand(rollout: any): number | undefined {
  if (isPastSteps(rollout) || rollout.status?.promoteFull) return undefined;
  const scale = stepsReached(rollout).findLast((step) => step.setCanaryScale)?.setCanaryScale;
  if (scale?.weight !== undefined) return Math.ceil((rollout.spec.replicas * scale.weight) / 100);
  return scale?.replicas;
}

/** A version can carry a share of traffic when it has that share of the replicas, rounded down but not to 0. */
export const podsToCarry = ({ spec }: any, percent: number): number =>
  spec.replicas === 0 || percent === 0 ? 0 : Math.max(1, Math.floor((spec.replicas * percent) / 100));

export const isRestarting = ({ spec, status }: any): boolean => spec.restartAt !== status?.restartedAt;

/** A client promotes from a pause by clearing its conditions. */
export const isResumed = ({ status }: any): boolean =>
  Boolean(status?.controllerPause && !status.pauseConditions);

/** @param hashes Of the ReplicaSets, oldest first. */
export function isRollback({ spec, status }: any, hashes: string[]): boolean {
  const [current, stable] = [hashes.indexOf(status.currentPodHash), hashes.indexOf(status.stableRS)];
  const between = stable - current - 1;
  return between >= 0 && between < (spec.rollbackWindow?.revisions ?? 0);
}
