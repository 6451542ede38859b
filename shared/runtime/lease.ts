// One reconciler at a time for each key, with no change and no timer lost. docs/architecture.md has the steps
// and why each is needed. Times are epoch milliseconds.

/** Covers clock skew: a message sent for time T arrives when every clock is past T. */
export const PAD_MS = 250;
/** How long a lease outlasts the invocation that holds it. */
export const LEASE_MARGIN_MS = 5000;
/** The longest delay that SQS allows. */
export const MAX_DELAY_MS = 900_000;

/** What one reconcile leaves for the next. */
export interface History {
  /** Retries in a row. */
  failures: number;
  /** When the runaway guard's budget will be whole again. */
  refilledAt: number;
}

/** What one holder leaves for the next. */
export interface Memory extends History {
  /** A message is on its way that will arrive just after this time. */
  wakeAt: number;
}

/** A time that was never set reads as 0. */
export interface LeaseRow extends Memory {
  /** 0 when the lease is free. */
  expiresAt: number;
  /** A guard message is on its way that will arrive just after this time. */
  guardAt: number;
}

/** One key's row, as seen by one owner. Each method is atomic, and safe to repeat after a lost reply. */
export interface Lease {
  /** Takes the lease and clears `dirty`, if it is free, expired or already mine. Undefined if not. */
  acquire(now: number, expiresAt: number): Promise<LeaseRow | undefined>;
  read(): Promise<LeaseRow>;
  /** Unconditional. Returns the row as written. */
  markDirty(guardAt?: number): Promise<LeaseRow>;
  /** Only if mine and not dirty. */
  release(memory: Memory): Promise<boolean>;
  /** Only if mine. */
  clearDirty(): Promise<boolean>;
}

export interface FollowUp {
  /** Absent when only a change needs to wake the key. */
  at?: number;
  failures: number;
}

export interface LeasePorts {
  lease: Lease;
  /** Queues this key again. */
  send(delaySeconds: number): Promise<void>;
  now(): number;
  /** When this invocation will be killed. */
  deadline: number;
}

/**
 * Runs `work` under the lease, again whenever a message came meanwhile, or else leaves it to the holder.
 * The caller may acknowledge its message once this resolves, and must not if it rejects.
 */
export async function withLease(
  ports: LeasePorts,
  work: (history: History) => Promise<FollowUp & History>,
): Promise<'worked' | 'left-to-holder'> {
  const { lease } = ports;
  const row = await acquireOrHandOver(ports);
  if (!row) return 'left-to-holder';

  let memory: Memory = row;
  do {
    const { at, ...history } = await work(memory);
    const wakeAt = at === undefined ? memory.wakeAt : await setTimer(ports, at, memory.wakeAt);
    memory = { ...history, wakeAt };
  } while (!(await lease.release(memory)) && (await lease.clearDirty()));
  return 'worked';
}

async function acquireOrHandOver(ports: LeasePorts): Promise<LeaseRow | undefined> {
  const { lease } = ports;
  const expiresAt = ports.deadline + LEASE_MARGIN_MS;
  const leaseLength = expiresAt - ports.now();
  for (;;) {
    const mine = await lease.acquire(ports.now(), expiresAt);
    if (mine) return mine;

    // The holder may die, and its own message may be a duplicate of the one that we are about to acknowledge.
    const { guardAt } = await lease.read();
    const now = ports.now();
    const needsGuard = guardAt <= now;
    if (needsGuard) await ports.send(delayFor(leaseLength));

    const row = await lease.markDirty(needsGuard ? now + leaseLength : undefined);
    if (row.expiresAt > ports.now()) return undefined;
  }
}

/** Makes sure that a message will wake the key by `at`, and returns the time of that wake. */
async function setTimer(ports: LeasePorts, at: number, pending: number): Promise<number> {
  const now = ports.now();
  // A sent message cannot be withdrawn, so sending on every reconcile would start one endless chain each.
  if (now < pending && pending <= at) return pending;
  const wakeAt = Math.min(at, now + MAX_DELAY_MS - PAD_MS);
  await ports.send(delayFor(wakeAt - now));
  return wakeAt;
}

const delayFor = (ms: number): number => Math.ceil((Math.max(ms, 0) + PAD_MS) / 1000);
