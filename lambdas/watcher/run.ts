import { setMaxListeners } from 'node:events';
import { isOfRoots, type Source } from '../../shared/catalog/intake.ts';
import type { Membership, MemberView } from '../../shared/members/sources.ts';
import type { Key } from '../../shared/plan/key.ts';
import { METRICS } from '../../shared/runtime/metrics.ts';
import type { Queues } from '../../shared/runtime/queue.ts';
import { describeError } from '../../shared/runtime/report.ts';
import type { Scope } from '../../shared/plan/settings.ts';
import type { Telemetry } from '../../shared/runtime/telemetry.ts';
import { Changes } from './changes.ts';
import type { Checkpoints, Versions } from './checkpoints.ts';
import { MemberWatches } from './members.ts';
import { Outbox, type Pace } from './outbox.ts';
import { Stream } from './stream.ts';
import { Monitor, pause } from './waiting.ts';

/** Each holds a connection, and Lambda allows 1,024 file descriptors. */
export const MAX_WATCHES = 500;
/** How long a checkpoint waits for the keys before it. */
const ACCEPT_MS = 2_000;

export interface RunPorts {
  kube: MemberView;
  /** With what to watch in each member. No member is waited for, or counts against `onHealthy`. */
  members?: { membership: Membership; sources: Source[] };
  checkpoints: Checkpoints;
  queues: Pick<Queues, 'sendAll'>;
  telemetry: Telemetry;
  /** Told at each checkpoint at which every watch is working and its keys are getting through. */
  onHealthy?: () => void;
}

export interface WatcherOptions {
  sources: Source[];
  scope: Scope;
  /** Asks the run to send what it holds, save its place and return. */
  signal: AbortSignal;
  /** Between checkpoints. It also bounds how long two runs overlap. */
  checkpointMs?: number;
  /** How often to look for kinds that are not installed, and for changes in who the members are. */
  absentMs?: number;
}

/** One invocation of the watcher. */
export class WatcherRun {
  readonly #options: WatcherOptions;
  readonly #ports: RunPorts;
  readonly #outboxes = new Map<string, Outbox>();
  readonly #states = new Monitor();
  #streams: Stream[] = [];
  #members: MemberWatches | undefined;
  /** The latest versions before which every key was accepted. */
  #safe: Versions = {};

  constructor(options: WatcherOptions, ports: RunPorts) {
    if (options.sources.length > MAX_WATCHES) {
      throw new Error(
        `The scope needs ${options.sources.length} watches, one per kind and namespace, and the limit is ` +
          `${MAX_WATCHES}. List fewer namespaces, or none to watch the whole cluster.`,
      );
    }
    this.#options = options;
    this.#ports = ports;
    for (const { controller } of options.sources.flatMap(({ interests }) => interests)) {
      this.#outboxes.set(controller, new Outbox());
    }
  }

  /** Returns when a newer run has taken over, or when asked to stop. */
  async watch(): Promise<'superseded' | 'stopped'> {
    const { signal, checkpointMs = 5_000 } = this.#options;
    const [reading, sending] = [new AbortController(), new AbortController()];
    setMaxListeners(0, reading.signal, sending.signal);

    this.#safe = await this.#ports.checkpoints.load().catch((error: unknown) => {
      this.#fail('cannot load the checkpoint', error);
      return {};
    });
    for (const [controller, outbox] of this.#outboxes) void this.#pump(controller, outbox, sending.signal);
    void this.#follow(reading.signal);
    void this.#announce(reading.signal);

    // The first save is what tells the older run to stop, so it waits until each watch has had its turn.
    await this.#states.until(() => this.#inState('starting').length === 0, { signal });
    let newest = true;
    while (!signal.aborted && (newest = await this.#checkpoint())) await pause(checkpointMs, signal);

    reading.abort();
    await this.#checkpoint();
    sending.abort();
    return newest ? 'stopped' : 'superseded';
  }

  async #follow(signal: AbortSignal): Promise<void> {
    const { sources, scope, absentMs = 5_000 } = this.#options;
    const { members, telemetry } = this.#ports;
    const changes = new Changes(scope, (message, details) => telemetry.logger.warn(message, details));
    const streamOf = (source: Source, kube: MemberView, until: AbortSignal) =>
      new Stream(source, this.#safe[source.id], {
        kube,
        signal: until,
        absentMs,
        onChange: (change, object) =>
          this.#enqueue(
            changes.keysFor(source, change, object),
            changes.paces(source, change, object),
            signal,
          ),
        onRelist: () => telemetry.record(METRICS.relists),
        onFailure: (error) => this.#fail('cannot watch', error, { source: source.id }),
        onState: () => this.#states.notify(),
      });
    this.#streams = sources.map((source) => streamOf(source, this.#ports.kube, signal));
    this.#members =
      members &&
      new MemberWatches(members.sources, {
        membership: members.membership,
        streamOf,
        onGone: (source) => changes.forget(source),
        onFailure: (error) => this.#fail('cannot follow members', error),
      });

    // Roots come first: a change to a Service can wake only the referrers that are known.
    const ofRoots = this.#streams.filter(({ source }) => source.interests.some(isOfRoots));
    await Promise.all(ofRoots.map((stream) => stream.survey((root) => changes.survey(stream.source, root))));
    void this.#members?.follow({ signal, everyMs: absentMs, room: MAX_WATCHES - sources.length });
    await Promise.all(this.#streams.map((stream) => stream.follow()));
  }

  async #enqueue(keys: Key[], paces: Map<string, Pace>, signal: AbortSignal): Promise<void> {
    for (const key of keys) this.#outboxes.get(key.controller)?.add(key, paces.get(key.controller));
    for (const key of keys) await this.#outboxes.get(key.controller)?.room(signal);
  }

  #pump(controller: string, outbox: Outbox, signal: AbortSignal): Promise<void> {
    const send = async (keys: Key[]) => {
      await this.#ports.queues.sendAll(keys.map((key) => ({ key })));
      this.#ports.telemetry.record(METRICS.keysSent, keys.length);
    };
    return outbox.pump(
      { send, onFailure: (error) => this.#fail('cannot send keys', error, { controller }) },
      signal,
    );
  }

  async #announce(signal: AbortSignal): Promise<void> {
    const established = () => this.#inState('watching', 'absent').length === this.#streams.length;
    if (!(await this.#states.until(established, { signal }))) return;
    this.#ports.telemetry.logger.info('watching', {
      sources: this.#inState('watching'),
      notInstalled: this.#inState('absent'),
    });
  }

  /** False when a newer run has taken over. */
  async #checkpoint(): Promise<boolean> {
    const inMembers = this.#members?.streams ?? [];
    const reached = [...this.#streams, ...inMembers].flatMap(({ source, version }) =>
      version ? [[source.id, version] as const] : [],
    );
    const accepted = await Promise.all(
      [...this.#outboxes.values()].map((outbox) => outbox.accepted(ACCEPT_MS)),
    );
    // Until the members are known, their places from the last run are kept.
    const kept = this.#members?.hasLooked === false ? this.#safe : {};
    if (accepted.every(Boolean)) this.#safe = { ...kept, ...Object.fromEntries(reached) };

    const newest = await this.#ports.checkpoints.save(this.#safe).catch((error: unknown) => {
      this.#fail('cannot save the checkpoint', error);
      return true;
    });
    const { telemetry } = this.#ports;
    const failing = this.#inState('failing').length;
    const goesOn = newest && !this.#options.signal.aborted;
    if (goesOn && failing === 0 && accepted.every(Boolean)) this.#ports.onHealthy?.();
    telemetry.record(METRICS.heartbeat);
    telemetry.record(
      METRICS.failingWatches,
      failing + inMembers.filter(({ state }) => state === 'failing').length,
    );
    telemetry.flush();
    return newest;
  }

  #inState(...states: Stream['state'][]): string[] {
    return this.#streams.filter(({ state }) => states.includes(state)).map(({ source }) => source.id);
  }

  #fail(message: string, error: unknown, details: Record<string, unknown> = {}): void {
    this.#ports.telemetry.record(METRICS.errors);
    this.#ports.telemetry.logger.warn(message, { ...details, ...describeError(error) });
  }
}
