import { isFinished } from '../analysis/run.ts';
import type { AnalysisRun } from '../api/argo/analysis.ts';
import type { Experiment } from '../api/argo/experiment.ts';

/** How a release stands. Each API computes it beside its planner, and everything else only shows it. */
export interface Summary {
  /** The same four for every API. `held` needs a person; `moving` includes timed pauses. */
  state: 'done' | 'moving' | 'held' | 'failed';
  /** In the API's own word. */
  phase: string;
  /** As in `2/5`. */
  step?: string;
  /** Available and wanted, as in `4/5`. */
  pods?: string;
  message?: string;
  /** The commands that would move it on from here, likeliest first. */
  next: CommandRequest[];
}

export const VERBS = ['promote', 'abort', 'retry', 'pause', 'resume', 'undo'] as const;
export type Verb = (typeof VERBS)[number];

export interface CommandRequest {
  verb: Verb;
  full?: boolean;
  toRevision?: number;
}

/** For a phase of an AnalysisRun, an Experiment or a metric. */
export function stateOfTrial(phase: string | undefined): Summary['state'] {
  if (!isFinished(phase)) return 'moving';
  return phase === 'Successful' ? 'done' : 'failed';
}

export function summarizeTrial({ status }: AnalysisRun | Experiment): Summary {
  return {
    state: stateOfTrial(status?.phase),
    phase: status?.phase || 'Pending',
    message: status?.message,
    next: [],
  };
}
