import type { CanaryStep, CanaryStrategy } from '../../../shared/api/argo/rollout.ts';
import { parseDuration } from '../../../shared/api/duration.ts';
import { isFastTracked, isPromoted, type Release } from '../release.ts';

export const canaryOf = ({ rollout }: Pick<Release, 'rollout'>): CanaryStrategy =>
  rollout.spec.strategy?.canary ?? {};

export const stepsOf = (release: Pick<Release, 'rollout'>): CanaryStep[] => canaryOf(release).steps ?? [];

export const maxWeightOf = (release: Pick<Release, 'rollout'>): number =>
  canaryOf(release).trafficRouting?.maxTrafficWeight ?? 100;

export const stepIndex = ({ status }: Release): number => Math.max(status.currentStepIndex ?? 0, 0);

/** Absent once the steps are finished or skipped, and while aborted. */
export function currentStep(release: Release): CanaryStep | undefined {
  if (isPromoted(release) || isFastTracked(release) || release.status.abort) return undefined;
  return stepsOf(release)[stepIndex(release)];
}

/** The steps whose effects are in force: those done and the current one. None unless a step is running. */
export const stepsInForce = (release: Release): CanaryStep[] =>
  currentStep(release) ? stepsOf(release).slice(0, stepIndex(release) + 1) : [];

export const lastWeightIn = (steps: CanaryStep[]): number =>
  steps.findLast((step) => step.setWeight !== undefined)?.setWeight ?? 0;

/** The share that the current version should have by now. */
export function stepWeight(release: Release): number {
  if (release.status.abort) return 0;
  return currentStep(release) ? lastWeightIn(stepsInForce(release)) : maxWeightOf(release);
}

/** A pause's length. Bare digits are seconds. Undefined if it is not a duration. */
export function pauseSeconds(duration: number | string): number | undefined {
  if (/^\d+$/.test(String(duration))) return Number(duration);
  const milliseconds = parseDuration(String(duration));
  return milliseconds === undefined || milliseconds < 0 ? undefined : milliseconds / 1000;
}

/** How many of `size` canary pods must be available for them to count as there. */
export function enoughOf(release: Release, size: number): number {
  const threshold = canaryOf(release).replicaProgressThreshold;
  if (!threshold) return size;
  const pods = threshold.type === 'Pods' ? threshold.value : Math.ceil((size * threshold.value) / 100);
  return Math.min(size, Math.max(pods, 1));
}

export function describeStep(step: CanaryStep): string {
  if (step.setWeight !== undefined) return `setWeight: ${step.setWeight}`;
  if (step.pause?.duration !== undefined) return `pause: ${step.pause.duration}`;
  return Object.keys(step).join(', ');
}
