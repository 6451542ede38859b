import type { AnalysisRun } from '../../../shared/api/argo/analysis.ts';
import type { RolloutAnalysis, RolloutStatus } from '../../../shared/api/argo/rollout.ts';
import { isFastTracked, isPromoted, isSuspended, type Update } from '../update.ts';
import { isApproved } from '../strategies/blue-green.ts';
import { type Course, hasMoveToMake } from '../strategies/course.ts';
import { canaryOf, currentStep, stepIndex } from '../strategies/steps.ts';
import { isAttempt } from './names.ts';

export type RunRecord = NonNullable<NonNullable<RolloutStatus['canary']>['currentStepAnalysisRunStatus']>;

/** Where each kind of run is named in the status. The keys are the values of the label `rollout-type`. */
const places = {
  Step: ['canary', 'currentStepAnalysisRunStatus'],
  Background: ['canary', 'currentBackgroundAnalysisRunStatus'],
  PrePromotion: ['blueGreen', 'prePromotionAnalysisRunStatus'],
  PostPromotion: ['blueGreen', 'postPromotionAnalysisRunStatus'],
} as const;

export type SlotType = keyof typeof places;
export const slotTypes = Object.keys(places) as SlotType[];

export function recorded(status: RolloutStatus, type: SlotType): RunRecord | undefined {
  const [strategy, field] = places[type];
  return (status[strategy] as Record<string, RunRecord | undefined> | undefined)?.[field];
}

export function recording(status: RolloutStatus, type: SlotType, run: RunRecord | undefined): RolloutStatus {
  const [strategy, field] = places[type];
  return { [strategy]: { ...status[strategy], [field]: run } };
}

/** An analysis that the update calls for right now. */
export interface Slot {
  type: SlotType;
  analysis: RolloutAnalysis;
  /** What follows the Rollout's name in its run's. A later attempt adds `.1`, `.2` and so on. */
  ending: string;
  /** Whether pods and traffic are where the analysis expects them. A run that has begun does not wait for this. */
  mayStart: boolean;
  /** What the status says of its run, once one has been named. */
  record?: RunRecord;
  /** Absent until it has been created. */
  run?: AnalysisRun;
}

export function openSlots(update: Update, course: Course): Slot[] {
  const { rollout, status, current, stable, trials } = update;
  if (!stable || isPromoted(update) || status.abort || isFastTracked(update)) return [];

  const slot = (
    type: SlotType,
    analysis: RolloutAnalysis | undefined,
    suffix: string,
    isReady = true,
  ): Slot[] => {
    if (!analysis?.templates?.length) return [];
    const ending = `-${current.hash}-${current.revision}${suffix}`;
    const stored = recorded(status, type);
    const record = isAttempt(update, 'analysisRun', ending, stored?.name) ? stored : undefined;
    const run = trials.runs.find(({ metadata }) => metadata.name === record?.name);
    return [{ type, analysis, ending, mayStart: isReady && !isSuspended(update), record, run }];
  };

  const { blueGreen } = rollout.spec.strategy ?? {};
  if (blueGreen) {
    const isInPlace = course.move.length === 0 && !course.waitingFor;
    const activeHash = course.seen?.blueGreen?.activeSelector;
    if (activeHash === current.hash)
      return slot('PostPromotion', blueGreen.postPromotionAnalysis, '-post', isInPlace);
    if (isApproved(update)) return [];
    return slot('PrePromotion', blueGreen.prePromotionAnalysis, '-pre', isInPlace);
  }
  const { analysis: background } = canaryOf(update);
  const index = stepIndex(update);
  return [
    ...(index >= (background?.startingStep ?? 0) ? slot('Background', background, '') : []),
    ...slot('Step', currentStep(update)?.analysis, `-${index}`, !hasMoveToMake(course)),
  ];
}
