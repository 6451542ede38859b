import type { HookOutcome } from '../../shared/api/kusionstack/run.ts';
import type { Rules } from '../../shared/delivery/hold.ts';
import type { Plan, Results } from '../../shared/plan/controller.ts';
import { permitFor } from './candidate.ts';
import type { HookCall } from './perform.ts';
import { planRollout } from './rollout/plan.ts';
import { planRun, tidyEnded } from './run/plan.ts';
import type { Snapshot } from './snapshot.ts';
import { planTopology } from './topology.ts';

export const plan = (
  snapshot: Snapshot,
  now: Date,
  results: Results<HookOutcome>,
  rules: Rules,
): Plan<HookCall> => ({
  trouble: snapshot.trouble,
  ...planRoot(snapshot, now, results, rules),
});

function planRoot(
  snapshot: Snapshot,
  now: Date,
  results: Results<HookOutcome>,
  rules: Rules,
): Plan<HookCall> {
  switch (snapshot.state) {
    case 'gone':
      return { writes: [] };
    case 'owned':
      return { writes: [], waitingFor: `its Rollout, ${snapshot.rollout}, which drives it` };
    case 'rollout':
      return planRollout(snapshot, { now, results, permit: permitFor(snapshot, rules, now) });
    case 'run':
      return planRun(snapshot, { now, results, permit: permitFor(snapshot, rules, now) });
    case 'ended':
      return { writes: tidyEnded(snapshot.run) };
    case 'topology':
      return planTopology(snapshot, now);
  }
}
