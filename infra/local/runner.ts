import { EventEmitter, on } from 'node:events';
import { join } from 'node:path';
import { analysis } from '../../shared/catalog/analysis.ts';
import { rollout } from '../../shared/catalog/rollout.ts';
import { BOOTSTRAP } from '../bundles.ts';
import { createWorkspace } from './cluster/tether.ts';
import { withUsersPlugin } from './credential-plugin.ts';
import { startDynamoDb } from './dynamodb.ts';
import { functionEnvironment, type Kubeconfig, withCluster } from './environment.ts';
import type { LogLine, RunnerEvents } from './events.ts';
import { Mapping } from './mapping.ts';
import { Pool } from './pool.ts';
import { type Queue, startSqs } from './sqs.ts';
import type { StackOptions } from './synthesize.ts';
import type { Outcome } from './worker.ts';

export interface RunnerOptions extends StackOptions {
  /** How a function reaches the cluster. Asked only after synthesis, so a cluster can start meanwhile. */
  kubeconfigFor(functionName: string): Promise<Kubeconfig>;
  /** The Node executable for the functions. By default, the one running now. */
  node?: string;
  /** Lets the analysis function read CloudWatch and Managed Prometheus as the user. */
  awsMetrics?: boolean;
  /** More variables for every function. */
  env?: Record<string, string>;
  /** Pass an emitter to hear the start-up too. */
  events?: RunnerEvents;
  /** Abandons the start-up. */
  signal?: AbortSignal;
}

/** The synthesized stack, running on this machine. `name` is a function's: watcher, resync or a controller. */
export interface Runner {
  events: RunnerEvents;
  /** How many invocations have started, by function. */
  invocations(): Record<string, number>;
  /** How many are under way. */
  running(name: string): number;
  /** Kills the function's running invocations, and says how many there were. */
  kill(name: string): Promise<number>;
  /** Fires a schedule now, and resolves when that invocation ends. The options default to the template's. */
  fire(name: string, options?: { event?: object; timeoutSeconds?: number }): Promise<Outcome>;
  controller(name: string): RunningController;
  stop(): Promise<void>;
}

export interface RunningController {
  queue: Queue;
  deadLetters: Queue;
  /** Pauses, resumes, duplicates and redelivers. */
  mapping: Mapping;
}

/** Resolves once the watcher is watching and a first resync has started. */
export async function startRunner(options: RunnerOptions): Promise<Runner> {
  const undo: (() => unknown)[] = [];
  let stopping: Promise<void> | undefined;
  const unwind = async () => {
    for (const step of undo.toReversed()) await step();
  };
  const stop = () => (stopping ??= unwind());
  try {
    const runner = { ...(await assemble(options, undo)), stop };
    await startWatching(runner, options.signal);
    void runner.fire('resync', { event: { spreadSeconds: 0 } });
    return runner;
  } catch (error) {
    await stop();
    throw error;
  }
}

async function assemble(options: RunnerOptions, undo: (() => unknown)[]): Promise<Omit<Runner, 'stop'>> {
  const { node = process.execPath, events = new EventEmitter() as RunnerEvents } = options;
  const workspace = await createWorkspace();
  undo.push(() => workspace.remove());
  const { directory } = workspace;
  // The CDK is slow to load, so whatever else is starting goes first.
  const { synthesize } = await import('./synthesize.ts');
  const blueprint = await synthesize(directory, options);

  const dynamoDb = await startDynamoDb(blueprint.tables);
  undo.push(() => dynamoDb.stop());
  const sqs = await startSqs(blueprint.queues);
  const polling: Promise<void>[] = [];
  undo.push(() => Promise.all([sqs.stop(), ...polling]));

  const pools = new Map<string, Pool>();
  const controllers = new Map<string, RunningController>();
  undo.push(() =>
    Promise.all([
      ...[...controllers.values()].map(({ mapping }) => mapping.stop()),
      ...[...pools.values()].map((pool) => pool.stop()),
    ]),
  );

  for (const spec of blueprint.functions) {
    const env = functionEnvironment(spec, {
      endpoints: { sqs: sqs.endpoint, dynamoDb: dynamoDb.endpoint },
      ref: (id) => sqs.queues.get(id)?.url ?? id,
      asUser: { [rollout.name]: options.verifyTargetGroups, [analysis.name]: options.awsMetrics }[spec.name],
      extra: options.env,
    });
    const original = await options.kubeconfigFor(spec.name);
    const kubeconfig = await withUsersPlugin(original, env, join(directory, `${spec.name}.kubeconfig`));
    const launch = { node, bootstrap: join(directory, BOOTSTRAP), env: withCluster(env, kubeconfig) };
    pools.set(spec.name, new Pool(spec, launch, events));
  }

  for (const spec of blueprint.mappings) {
    const queue = named(sqs.queues, spec.queue);
    const redrive = blueprint.queues.find(({ name }) => name === spec.queue)?.redrive;
    const mapping = new Mapping(spec, queue, (event) => named(pools, spec.function).invoke(event));
    controllers.set(spec.function, { queue, deadLetters: named(sqs.queues, redrive?.queue), mapping });
    polling.push(mapping.run());
  }

  const inputs = new Map(blueprint.schedules.map((schedule) => [schedule.function, schedule.input]));
  const fire: Runner['fire'] = (name, { event, timeoutSeconds } = {}) =>
    named(pools, name).invoke(event ?? named(inputs, name), timeoutSeconds);
  for (const schedule of blueprint.schedules) {
    const timer = setInterval(() => void fire(schedule.function), schedule.periodMs);
    undo.push(() => clearInterval(timer));
  }

  return {
    events,
    invocations: () => Object.fromEntries([...pools].map(([name, pool]) => [name, pool.invocations])),
    running: (name) => named(pools, name).running,
    kill: (name) => named(pools, name).kill(),
    fire,
    controller: (name) => named(controllers, name),
  };
}

async function startWatching(runner: Runner, signal?: AbortSignal): Promise<void> {
  const watching = async () => {
    for await (const [line] of on(runner.events, 'log', { signal }) as AsyncIterable<[LogLine]>) {
      if (line.function === 'watcher' && line.message === 'watching') return;
    }
  };
  const ended = await Promise.race([watching(), runner.fire('watcher')]);
  if (ended) throw new Error(`the watcher ended before it was watching${ended.ok ? '' : `: ${ended.error}`}`);
}

function named<T>(things: ReadonlyMap<string, T>, name = ''): T {
  const thing = things.get(name);
  if (thing === undefined) throw new Error(`"${name}" is not one of ${[...things.keys()].join(', ')}`);
  return thing;
}
