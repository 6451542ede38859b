import type { CanaryStep, CanaryStrategy } from '../../../shared/api/argo/rollout.ts';
import { parseDuration } from '../../../shared/api/duration.ts';
import { isFastTracked, isPromoted, type Update } from '../update.ts';

export const canaryOf = ({ rollout }: Pick<Update, 'rollout'>): CanaryStrategy =>
  rollout.spec.strategy?.canary ?? {};

export const stepsOf = (update: Pick<Update, 'rollout'>): CanaryStep[] => canaryOf(update).steps ?? [];

export const maxWeightOf = (update: Pick<Update, 'rollout'>): number =>
  canaryOf(update).trafficRouting?.maxTrafficWeight ?? 100;

export const stepIndex = ({ status }: Update): number => Math.max(status.currentStepIndex ?? 0, 0);

/** Absent once the steps are finished or skipped, and while aborted. */
export function currentStep(update: Update): CanaryStep | undefined {
  if (isPromoted(update) || isFastTracked(update) || update.status.abort) return undefined;
  return stepsOf(update)[stepIndex(update)];
}

/** The steps whose effects are in force: those done and the current one. None unless a step is running. */
export const stepsInForce = (update: Update): CanaryStep[] =>
  currentStep(update) ? stepsOf(update).slice(0, stepIndex(update) + 1) : [];

export const lastWeightIn = (steps: CanaryStep[]): number =>
  steps.findLast((step) => step.setWeight !== undefined)?.setWeight ?? 0;

/** The share that the current version should have by now. */
export function stepWeight(update: Update): number {
  if (update.status.abort) return 0;
  return currentStep(update) ? lastWeightIn(stepsInForce(update)) : maxWeightOf(update);
}

/** A pause's length. Bare digits are seconds. Undefined if it is not a duration. */
export function pauseSeconds(duration: number | string): number | undefined {
  if (/^\d+$/.test(String(duration))) return Number(duration);
  const milliseconds = parseDuration(String(duration));
  return milliseconds === undefined || milliseconds < 0 ? undefined : milliseconds / 1000;
}

/** How many of `size` canary pods must be available for them to count as there. */
export function enoughOf(update: Update, size: number): number {
  const threshold = canaryOf(update).replicaProgressThreshold;
  if (!threshold) return size;
  const pods = threshold.type === 'Pods' ? threshold.value : Math.ceil((size * threshold.value) / 100);
  return Math.min(size, Math.max(pods, 1));
}

export function describeStep(step: CanaryStep): string {
  if (step.setWeight !== undefined) return `setWeight: ${step.setWeight}`;
  if (step.pause?.duration !== undefined) return `pause: ${step.pause.duration}`;
  return Object.keys(step).join(', ');
}
