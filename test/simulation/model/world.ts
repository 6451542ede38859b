import { Changes } from '../../../lambdas/watcher/changes.ts';
import { bothCauses, type Causes } from '../../../lambdas/watcher/outbox.ts';
import type { ControllerEntry } from '../../../shared/catalog/entry.ts';
import { memberSourcesFor, sourcesFor } from '../../../shared/catalog/intake.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import type { Kube } from '../../../shared/kube/api.ts';
import { ConnectionError, KubeError } from '../../../shared/kube/errors.ts';
import type { Kind, Ref } from '../../../shared/kube/object.ts';
import { Backstop } from '../../../shared/runtime/backstop.ts';
import type { Controller, Plan, Write } from '../../../shared/plan/controller.ts';
import { markOf } from '../../../shared/plan/mark.ts';
import { isEcho } from '../../../shared/runtime/echoes.ts';
import { followUp } from '../../../shared/runtime/follow-up.ts';
import { type Key, keyId } from '../../../shared/plan/key.ts';
import { reconcile } from '../../../shared/runtime/reconcile.ts';
import type { Settings } from '../../../shared/plan/settings.ts';
import { apiServer } from './api-server.ts';
import { Clock, START } from './clock.ts';
import { Member, UNREACHABLE } from './member.ts';
import { type Change, Store } from './store.ts';
import { Workloads, type WorkloadTiming } from './workloads.ts';

export interface Installed {
  entry: ControllerEntry;
  controller: Controller<any, any, any>;
}

export interface Timing extends WorkloadTiming {
  seed: number;
  /** The longest from a change to the invocation that it causes, in milliseconds. */
  watch: number;
}

/** Checks a promise around every write that a controller makes. It throws when the promise is broken. */
export interface Monitor {
  /** A pass is about to read. What changes from now on, it cannot be blamed for missing. */
  reading?(): void;
  writing(): void;
  wrote(write: Write): void;
}

export class BrokenPromise extends Error {}
class Crash extends Error {}

export function demand(holds: unknown, promise: string, detail: () => string): asserts holds {
  if (!holds) throw new BrokenPromise(`${promise}: ${detail()}`);
}

interface Queued {
  key: Key;
  nudgeAt: number;
  timerAt: number;
  /** A dead invocation's lease keeps the others out until then. */
  leasedUntil: number;
  failures: number;
  churn?: string;
  /** Of the nudge. */
  causes?: Causes;
  dealtWith?: string;
}

const dueAt = ({ nudgeAt, timerAt, leasedUntil }: Queued) =>
  Math.max(Math.min(nudgeAt, timerAt), leasedUntil);

const WRITE_MS = 10;
/** Longer than any timers that a history sets one after another, such as a scale-down delay and a progress deadline. */
const QUIET_SECONDS = 1400;
const MAX_WRITES_TO_REST = 2000;

/** A cluster with controllers on it. The watcher's filter, the reconcile loop and its follow-ups are the real ones. */
export class World {
  readonly clock: Clock;
  readonly store: Store;
  readonly workloads: Workloads;
  readonly members = new Map<string, Member>();
  readonly monitors: Monitor[] = [];
  /** Every write that took effect. */
  readonly writes: Write[] = [];
  readonly trace: string[] = [];
  readonly settings: Settings = {
    cluster: { signIn: 'eks', name: 'model' },
    scope: {},
    table: '',
    queues: {},
  };
  invocations = 0;
  lastPlan: Plan<unknown> | undefined;
  /** Sees each write arrive, and may throw a `KubeError` to refuse it. */
  admission: ((target: Ref, cluster?: string) => void) | undefined;
  /** The same for each read and dry run. */
  onRead: ((kind: Kind, isDryRun?: boolean) => void) | undefined;
  /** While set, changes wake nobody. */
  isWatchDown = false;

  readonly #installed: Installed[];
  readonly #kube: Kube;
  readonly #timing: Timing;
  readonly #changes = new Changes({}, (message) => demand(false, 'The watcher copes', () => message));
  readonly #queue = new Map<string, Queued>();
  #races: { writes: number; act: () => void }[] = [];
  #crash: { writes: number; downSeconds: number } | undefined;

  constructor(timing: Timing, install: (world: World) => Installed[]) {
    this.#timing = timing;
    this.clock = new Clock(timing.seed);
    this.store = new Store(this.clock);
    this.workloads = new Workloads(this.store, this.clock, timing);
    this.#kube = apiServer(
      this.store,
      this.workloads,
      (target) => this.#beforeWrite(target),
      (...read) => this.onRead?.(...read),
    );

    this.#installed = install(this);

    this.store.listeners.push(this.#watcherOf(sourcesFor));
  }

  /** Starts a member cluster and registers it, by default in a region of the same name. */
  addMember(name: string, spec: object = {}): Member {
    const member = new Member(this.clock, this.#timing, {
      onWrite: (target) => this.#beforeWrite(target, name),
      onChange: this.#watcherOf(memberSourcesFor),
    });
    this.members.set(name, member);
    const apiMaster = `https://${name}.invalid`;
    this.store.create(shipperKinds.cluster, {
      metadata: { name },
      spec: { region: name, apiMaster, ...spec },
    });
    return member;
  }

  #watcherOf(sourcesOf: typeof sourcesFor): (change: Change) => void {
    const sources = sourcesOf(
      this.#installed.map(({ entry }) => entry),
      {},
    );
    return ({ kind, before, after }) => {
      const source = sources.find((each) => each.kind.kind === kind.kind && each.kind.group === kind.group);
      const change = !after ? 'DELETED' : before ? 'MODIFIED' : 'ADDED';
      const keys = source ? this.#changes.keysFor(source, change, after ?? before) : [];
      const cause = after && new Map([[after.metadata.uid, markOf(after)]]);
      if (!this.isWatchDown)
        for (const key of keys) this.#nudge(key, this.clock.upTo(this.#timing.watch), cause);
    };
  }

  note(text: string): void {
    this.trace.push(`${((this.clock.now - START) / 1000).toFixed(2).padStart(9)}s  ${text}`);
  }

  /** Has `act` land after a pass has read, just ahead of the nth write from now. */
  raceWrite(nth: number, act: () => void): void {
    this.#races.push({ writes: nth, act });
  }

  /** Kills the invocation that makes the nth write from now, before it can record an Event or set a timer. */
  crashAfterWrite(nth: number, downSeconds: number): void {
    this.#crash = { writes: nth, downSeconds };
  }

  /** Calls off races and crashes that are still waiting for their write. */
  disarm(): void {
    this.#races = [];
    this.#crash = undefined;
  }

  async run(seconds: number): Promise<void> {
    const end = this.clock.now + seconds * 1000;
    for (;;) {
      const [next] = [...this.#queue.values()].sort((a, b) => dueAt(a) - dueAt(b) || 0);
      const invokeAt = next ? dueAt(next) : Infinity;
      if (Math.min(invokeAt, this.clock.nextTaskAt) > end) return this.clock.advanceTo(end);
      if (this.clock.nextTaskAt <= invokeAt) {
        this.clock.advanceTo(this.clock.nextTaskAt);
      } else {
        this.clock.advanceTo(invokeAt);
        await this.#invoke(next!);
      }
    }
  }

  /** Runs until the writes stop. A resync must then find nothing to do, or a watch or a timer is missing. */
  async comeToRest(): Promise<void> {
    const limit = this.writes.length + MAX_WRITES_TO_REST;
    let count;
    while (count !== this.writes.length) {
      count = this.writes.length;
      demand(count < limit, 'At rest, no writes', () => 'the writes never stop');
      await this.run(QUIET_SECONDS);
    }
    await this.resync();
    demand(count === this.writes.length, 'At rest, no writes', () => {
      return `only a resync led to "${this.writes[count]!.reason}"`;
    });
  }

  async resync(): Promise<void> {
    this.note('resync');
    for (const { key } of this.#queue.values()) this.#nudge(key, 0);
    await this.run(1);
  }

  #nudge(key: Key, ms: number, cause?: Causes): void {
    const id = keyId(key);
    const queued = this.#queue.get(id) ?? {
      key,
      nudgeAt: Infinity,
      timerAt: Infinity,
      leasedUntil: 0,
      failures: 0,
    };
    queued.causes = queued.nudgeAt === Infinity ? cause : bothCauses(queued.causes, cause);
    queued.nudgeAt = Math.min(queued.nudgeAt, this.clock.now + ms);
    this.#queue.set(id, queued);
  }

  async #invoke(queued: Queued): Promise<void> {
    const { clock, settings } = this;
    if (
      queued.timerAt > clock.now &&
      isEcho(queued.causes && [...queued.causes.values()], queued.dealtWith)
    ) {
      queued.nudgeAt = Infinity;
      return;
    }
    this.invocations++;
    const { controller, entry } = this.#installed.find((each) => each.entry.name === queued.key.controller)!;
    const backstop = new Backstop(queued.churn, entry);
    const reading = () => {
      // A message for a change that this pass will see could only hide a missing wake-up.
      queued.nudgeAt = Infinity;
      for (const monitor of this.monitors) monitor.reading?.();
    };
    const outcome = await reconcile(controller, queued.key, {
      kube: this.#kube,
      fleet: { connect: async (name) => this.#memberNamed(name).kube },
      settings,
      backstop,
      clock: () => new Date(clock.now),
      observer: { reading, wrote: (write, { outcome }) => this.#afterWrite(write, outcome, queued) },
    });
    const isStaged = (error: unknown) =>
      error instanceof Crash ||
      (this.onRead && (error instanceof KubeError || error instanceof ConnectionError));
    if (outcome.end === 'failed' && !isStaged(outcome.error)) throw outcome.error;
    // The runtime takes any fault in a member for an outage, even a bug in the planner or the model.
    for (const problem of outcome.end === 'member-down' ? outcome.problems.values() : []) {
      if (!problem.startsWith(UNREACHABLE)) throw new Error(problem);
    }
    demand(outcome.end !== 'repeated-plan', 'Every write changes something', () =>
      JSON.stringify(outcome.plan?.writes),
    );
    demand(
      backstop.refusals.length === 0,
      'The backstop holds no sound work',
      () => backstop.refusals[0]![0],
    );
    this.lastPlan = outcome.plan;
    const { at = Infinity, failures } = followUp(outcome, queued.failures, clock.now, () => 0.5);
    Object.assign(queued, {
      timerAt: Math.ceil(at),
      failures,
      churn: backstop.memory,
      dealtWith: outcome.dealtWith,
    });
  }

  #memberNamed(name: string): Member {
    const member = this.store.get({ kind: shipperKinds.cluster, name }) && this.members.get(name);
    if (!member) throw new Error(`${UNREACHABLE}: there is no Cluster named ${name}`);
    return member;
  }

  #beforeWrite(target: Ref, cluster?: string): void {
    this.clock.advanceTo(this.clock.now + WRITE_MS);
    for (const race of this.#races) if (--race.writes === 0) race.act();
    this.admission?.(target, cluster);
    for (const monitor of this.monitors) monitor.writing();
  }

  #afterWrite(write: Write, outcome: string, queued: Queued): void {
    this.note(`  ${write.reason}${outcome === 'applied' ? '' : ` (${outcome})`}`);
    if (outcome !== 'applied') return;
    this.writes.push(write);
    for (const monitor of this.monitors) monitor.wrote(write);
    if (!this.#crash || --this.#crash.writes !== 0) return;
    this.note('  the invocation dies');
    queued.leasedUntil = this.clock.now + this.#crash.downSeconds * 1000;
    throw new Crash();
  }
}
