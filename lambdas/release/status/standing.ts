import type { TargetedRelease } from '../lineage.ts';
import type { Scheduling } from '../scheduling/schedule.ts';
import type { Observed } from '../snapshot.ts';
import type { Advance } from '../strategy/advance.ts';
import type { Survey } from '../survey.ts';

/** All that a pass has found out. */
export interface Standing {
  snapshot: Observed;
  survey: Survey;
  scheduling: Map<TargetedRelease, Scheduling>;
  advance: Advance;
  /** A write that the management cluster refused. */
  refusal?: string;
  now: Date;
}
