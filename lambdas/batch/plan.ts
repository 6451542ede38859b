import type { HookOutcome } from '../../shared/api/kusionstack/run.ts';
import type { Plan, Results } from '../../shared/plan/controller.ts';
import type { HookCall } from './perform.ts';
import { planRollout } from './rollout/plan.ts';
import { planRun, tidyEnded } from './run/plan.ts';
import type { Snapshot } from './snapshot.ts';
import { planTopology } from './topology.ts';

export const plan = (snapshot: Snapshot, now: Date, results: Results<HookOutcome>): Plan<HookCall> => ({
  trouble: snapshot.trouble,
  ...planRoot(snapshot, now, results),
});

function planRoot(snapshot: Snapshot, now: Date, results: Results<HookOutcome>): Plan<HookCall> {
  switch (snapshot.state) {
    case 'gone':
      return { writes: [] };
    case 'owned':
      return { writes: [], waitingFor: `its Rollout, ${snapshot.rollout}, which drives it` };
    case 'rollout':
      return planRollout(snapshot, now, results);
    case 'run':
      return planRun(snapshot, now, results);
    case 'ended':
      return { writes: tidyEnded(snapshot.run) };
    case 'topology':
      return planTopology(snapshot, now);
  }
}
