import fc from 'fast-check';
import { towpathKinds } from '../../shared/api/towpath/kinds.ts';
import { type Installed, type Timing, World } from './model/world.ts';

/** What a controller supplies to be simulated. Setups and actions are JSON, so that a history can be replayed. */
export interface Subject<Setup = any, Action = any> {
  name: string;
  /** The controllers to run. Their calls can be answered from the world. */
  install(world: World): Installed[];
  /** Set if it makes policies of its own. */
  hasPolicies?: true;
  setups: fc.Arbitrary<Setup>;
  actions: fc.Arbitrary<Action>;
  /** Creates the objects, and adds the subject's own actors and monitors to the world. */
  begin(world: World, setup: Setup): Promise<Run<Action>>;
}

export interface Run<Action> {
  act(action: Action): void;
  /** Brings the history to its end, and checks that end. */
  finish(): Promise<void>;
}

export interface History<Setup = unknown, Action = unknown> {
  setup: Setup;
  timing: Timing;
  steps: Step<Action>[];
}

interface Step<Action> {
  /** Seconds that pass first. */
  after: number;
  do: Action;
  /** The action waits to land between a pass's read and this write, counted from now. */
  beforeWrite?: number;
  crash?: { afterWrite: number; downSeconds: number };
}

export interface Failure {
  history: History;
  error: Error;
  trace: string[];
}

/** Present in one value out of `oneIn`. Shrinks to absent. */
export const sometimes = <T>(value: fc.Arbitrary<T>, oneIn = 3): fc.Arbitrary<T | undefined> =>
  fc.oneof({ withCrossShrink: true }, { arbitrary: fc.constant(undefined), weight: oneIn - 1 }, value);

export function historiesOf({ setups, actions }: Subject): fc.Arbitrary<History> {
  const nth = fc.integer({ min: 1, max: 8 });
  const step = fc.record({
    after: fc.constantFrom(60, 0, 0.2, 1, 3, 8, 20, 700),
    do: actions,
    beforeWrite: sometimes(nth, 4),
    crash: sometimes(fc.record({ afterWrite: nth, downSeconds: fc.constantFrom(0, 90) }), 4),
  });
  return fc.record({
    setup: setups,
    timing: fc.record({
      seed: fc.noShrink(fc.nat(999)),
      watch: fc.constantFrom(1000, 20, 4000),
      replicaSetSync: fc.constantFrom(5, 100, 3000),
      podStart: fc.constantFrom(1, 1000, 6000),
    }),
    steps: fc.array(step, { maxLength: 8, size: 'max' }),
  });
}

/** Plays one history. The world is returned whether or not a promise was broken. */
export async function play(subject: Subject, history: History): Promise<{ world: World; error?: Error }> {
  const world = new World(history.timing, (world) => subject.install(world));
  // In half of the histories, each release also keeps its history and takes a place under a cap that is never reached.
  if (history.timing.seed % 2 === 1) {
    world.store.hasOwnCrds = true;
    if (!subject.hasPolicies)
      world.store.create(towpathKinds.clusterPolicy, {
        metadata: { name: 'roomy' },
        spec: { maxConcurrent: 9 },
      });
  }
  try {
    const run = await subject.begin(world, history.setup);
    for (const { after, do: action, beforeWrite, crash } of history.steps) {
      await world.run(after);
      const act = () => {
        world.note(JSON.stringify(action));
        run.act(action);
      };
      if (crash) world.crashAfterWrite(crash.afterWrite, crash.downSeconds);
      if (beforeWrite) world.raceWrite(beforeWrite, act);
      else act();
    }
    await world.run(60);
    world.disarm();
    await run.finish();
    return { world };
  } catch (error) {
    return { world, error: error as Error };
  }
}

/** Plays random histories up to the first that fails, and shrinks that one. */
export async function explore(subject: Subject, options: { histories: number; seed: number }) {
  let writes = 0;
  const holds = fc.asyncProperty(historiesOf(subject), async (history) => {
    const { world, error } = await play(subject, history);
    writes += world.writes.length;
    return !error;
  });
  const result = await fc.check(holds, { numRuns: options.histories, seed: options.seed, unbiased: true });
  const [history] = result.counterexample ?? [];
  if (!history) return { histories: result.numRuns, writes };
  const { world, error } = await play(subject, history);
  const failure: Failure = { history, error: error!, trace: world.trace };
  return { histories: result.numRuns, writes, failure };
}
