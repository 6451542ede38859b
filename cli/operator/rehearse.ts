import type { Plan, Write } from '../../shared/plan/controller.ts';
import type { Settings } from '../../shared/plan/settings.ts';
import { reconcile } from '../../shared/runtime/reconcile.ts';
import type { View } from '../apis/api.ts';
import type { Planner } from './planner.ts';
import { Sketch } from './sketch.ts';

export interface Rehearsal {
  /** In order, over every pass. */
  writes: Write[];
  /** The plan that it would end on. Its calls have not been made. */
  last: Plan<unknown>;
  /** The first fault that only the user can mend. A later plan may be silent about it, once it is recorded. */
  problem?: string;
  /** What is odd but harmless about the object as it stands. */
  warnings: string[];
}

/** One reconcile against a sketch of each cluster, so that nothing is written. No call is made, and no pod starts or stops. */
export async function rehearse(
  { controller, key }: Planner,
  settings: Settings,
  view: View,
): Promise<Rehearsal> {
  const found: Rehearsal = { writes: [], last: { writes: [] }, warnings: [] };
  let passes = 0;
  const plan: Planner['controller']['plan'] = (snapshot, ...rest) => {
    found.last = controller.plan(snapshot, ...rest);
    found.problem ??= found.last.terminal;
    if (passes++ === 0) found.warnings = controller.warningsFor?.(snapshot) ?? [];
    return { ...found.last, calls: [] };
  };
  // Even a plan with nothing to do is to say what would hold it.
  const observe: Planner['controller']['observe'] = async (...given) => {
    const snapshot = await controller.observe(...given);
    return controller.consult?.(snapshot, given[1], settings) ?? snapshot;
  };
  const outcome = await reconcile({ ...controller, observe, plan }, key, {
    kube: new Sketch(view.reads, view.now),
    fleet: { connect: async (name) => new Sketch(await view.fleet.connect(name), view.now) },
    settings,
    clock: () => view.now,
    observer: {
      wrote(write, result) {
        if (result.outcome === 'applied') found.writes.push(write);
      },
    },
  });
  if (outcome.end === 'failed') throw outcome.error;
  return found;
}
