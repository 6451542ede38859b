import type { Reads } from '../../shared/kube/api.ts';
import { type Members, type Plan, type Refusal, type Write, writeId } from '../../shared/plan/controller.ts';
import { MAX_PASSES } from '../../shared/runtime/reconcile.ts';
import type { Settings } from '../../shared/plan/settings.ts';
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

/**
 * What one reconcile would do now, with nothing written and no call made. A plan makes one move, so each pass
 * sees the writes of those before it. No pod starts or stops meanwhile.
 */
export async function rehearse(
  { controller, key }: Planner,
  settings: Settings,
  view: View,
): Promise<Rehearsal> {
  const home = new Sketch(view.reads, view.now);
  const sketches = new Map<string | undefined, Sketch>([[undefined, home]]);
  const sketchOf = (name: string, reads: Reads) => {
    const sketch = sketches.get(name) ?? new Sketch(reads, view.now);
    sketches.set(name, sketch);
    return sketch;
  };
  const members: Members = {
    read: (name, work) => view.members.read(name, (reads) => work(sketchOf(name, reads))),
  };

  const writes: Write[] = [];
  const tried = new Set<string>();
  const refusals = new Map<string, Refusal>();
  let problem: string | undefined;
  let warnings: string[] | undefined;
  for (let pass = 1; ; pass++) {
    const snapshot = await controller.observe(key, home, settings, members);
    const last = controller.plan(snapshot, view.now, { calls: new Map(), refusals });
    problem ??= last.terminal;
    warnings ??= controller.warningsFor?.(snapshot) ?? [];
    const fresh = last.writes.filter((write) => !tried.has(JSON.stringify(write)));
    if (fresh.length === 0 || pass > MAX_PASSES) return { writes, last, problem, warnings };

    for (const write of fresh) {
      tried.add(JSON.stringify(write));
      if ((await sketches.get(write.cluster)?.write(write)) === false) {
        refusals.set(writeId(write), { status: 409, message: `"${write.target.name}" already exists` });
        break;
      }
      writes.push(write);
    }
  }
}
