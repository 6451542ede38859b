import type { Operation } from 'rfc6902';
import type { Kube, Preconditions, Reads } from '../kube/api.ts';
import type { NewObject, Ref } from '../kube/object.ts';
import type { Key } from './key.ts';
import type { Settings } from './settings.ts';

/** What a controller supplies. The runtime does the rest: lease, loop, timers, retries and telemetry. */
export interface Controller<Snapshot, Call = never, Value = never> {
  /** Makes every read. A deleted, foreign or unparsable root is a snapshot too, not an error. */
  observe(key: Key, reads: Reads, settings: Settings): Promise<Snapshot>;
  /** Pure: no I/O, clock or randomness. The loop ends on a plan with no writes and no new calls. */
  plan(snapshot: Snapshot, now: Date, results: Results<Value>): Plan<Call>;
  /** Runs one call, such as a measurement. The only place where secrets are read. */
  perform?(call: Call, ports: Ports): Promise<Value>;
}

export interface Ports {
  kube: Kube;
  settings: Settings;
  /** Aborts when the invocation is about to run out of time. */
  signal: AbortSignal;
}

export interface Plan<Call = never> {
  /** Run in parallel after the writes, at least once. One whose id already has a result is not run again. */
  calls?: { id: string; call: Call }[];
  /** Applied in order, up to the first failure. */
  writes: Write[];
  /** When to plan again if nothing else happens. Read from the last plan of an invocation. */
  wakeAt?: Date;
  /** What the object waits for, in words: "2 more canary pods to become available". */
  waitingFor?: string;
  /** A fault that only the user can mend, already recorded on the object. Logged and counted, not retried. */
  terminal?: string;
  /** Events that belong to no write. Each is recorded once for as long as its `id` stays the same. */
  notices?: (KubeEvent & { id: string })[];
}

/** What has happened so far in this invocation. The next invocation starts with none of it. */
export interface Results<Value = never> {
  calls: ReadonlyMap<string, CallResult<Value>>;
  /**
   * Writes the server refused, by `writeId`. Conflicts are not here: they only mean "observe again".
   * An invocation with a refusal is retried later, with backoff, whatever its last plan says.
   */
  refusals: ReadonlyMap<string, Refusal>;
}

export type CallResult<Value> = { ok: true; value: Value } | { ok: false; error: string };

export interface Refusal {
  /** The HTTP status. */
  status: number;
  message: string;
}

export const noResults: Results = { calls: new Map<string, never>(), refusals: new Map() };

/** A Kubernetes Event. */
export interface KubeEvent {
  about: Ref & { uid: string };
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

/** One change to the cluster, as plain data. Its guard, not the lease, is what stops a stale write. */
export type Write = {
  target: Ref;
  /** Why, for the log: "scale the canary from 2 to 4". */
  reason: string;
  /** Recorded once this write has succeeded. */
  events?: KubeEvent[];
} & (
  | { op: 'create'; object: NewObject }
  /** A JSON merge patch, refused if anything in the object has changed. */
  | { op: 'patch'; patch: object; subresource?: 'status'; guard: { resourceVersion: string } }
  /** A JSON patch, refused only if the spec has changed: for objects whose status is always moving. */
  | { op: 'edit'; operations: Operation[]; guard: { uid: string; generation: number } }
  | { op: 'delete'; guard: Preconditions }
  /** A pod eviction. A disruption budget refuses it with status 429. */
  | { op: 'evict'; guard: { uid: string } }
);

/** Names a write across the passes of one invocation. */
export function writeId(write: Pick<Write, 'op' | 'target'> & { subresource?: string }): string {
  const { kind, namespace = '', name } = write.target;
  return `${write.op} ${kind.kind}/${namespace}/${name}${write.subresource ? `/${write.subresource}` : ''}`;
}
