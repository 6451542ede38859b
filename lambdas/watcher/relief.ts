import type { Checkpoints } from './checkpoints.ts';
import { CHECKPOINT_MS } from './run.ts';

/** A run lives for nearly 15 minutes, so the next four ticks may all be lost and leave no gap. */
export const SHIFT_MS = 10 * 60_000;
/** A run that has missed a checkpoint by this much has probably died. If it has not, a handover does no harm. */
export const SILENT_MS = CHECKPOINT_MS + 5_000;

/** Whether a tick of the schedule should start a run. A time that lies ahead dates from before the clock stepped back. */
export function needsRelief(run: Awaited<ReturnType<Checkpoints['newestRun']>>, now: number): boolean {
  return !(run && Math.abs(now - run.startedAt) < SHIFT_MS && Math.abs(now - run.savedAt) < SILENT_MS);
}
