import type { Hold } from '../../../shared/api/towpath/history.ts';
import { shipperBlockOn } from '../../../shared/delivery/blocks.ts';
import type { TargetedRelease } from '../lineage.ts';
import type { Scheduling } from '../scheduling/schedule.ts';
import type { Ruled } from '../snapshot.ts';
import type { Advance } from '../strategy/advance.ts';
import type { Survey } from '../survey.ts';

/** All that a pass has found out. */
export interface Standing {
  snapshot: Ruled;
  survey: Survey;
  scheduling: Map<TargetedRelease, Scheduling>;
  advance: Advance;
  /** A write that the management cluster refused. */
  refusal?: string;
  now: Date;
}

export const holdOnRelease = (
  version: TargetedRelease,
  { snapshot, survey, scheduling }: Pick<Standing, 'snapshot' | 'survey' | 'scheduling'>,
): Hold | undefined =>
  shipperBlockOn(version.release, snapshot.blocks) ??
  (version === survey.course?.head ? survey.course.hold : scheduling.get(version)?.hold);
