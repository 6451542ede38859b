import type { HookOutcome } from '../../shared/api/kusionstack/run.ts';
import type { Hold } from '../../shared/api/towpath/history.ts';
import type { HeldRelease, Results } from '../../shared/plan/controller.ts';

/** Asks the delivery layer on behalf of one release. */
export interface Permit {
  holdAt(share: number): Hold | undefined;
  /** For a plan's `holds`. */
  report(hold: Hold | undefined): HeldRelease[];
}

/** What a plan rests on, beside its snapshot. */
export interface Occasion {
  now: Date;
  results: Results<HookOutcome>;
  permit: Permit;
}
