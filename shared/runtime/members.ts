import type { Client, Reads } from '../kube/api.ts';
import { KubeError } from '../kube/errors.ts';
import { abortable } from '../kube/abortable.ts';
import { applyWrite, unanswered, type WriteResult } from './apply.ts';
import type { MemberRead, Members, Write } from '../plan/controller.ts';

/** Finds member clusters by name. */
export interface Fleet {
  /** Throws an error that names the cause, and never a credential. */
  connect(name: string): Promise<Client>;
}

export const noFleet: Fleet = {
  connect: () => Promise.reject(new Error('This controller has no access to member clusters')),
};

/** How long one read or write may take. A member that has just kept us waiting gets less, for a while. */
export const PATIENCE_MS = { usual: 5_000, suspect: 1_000, suspectFor: 30_000 };

/** Outlives a reconcile, as the clients do. */
const suspectUntil = new WeakMap<Client, number>();

class Silence extends Error {}

/** The members as one reconcile finds them. */
export class MemberVisits implements Members {
  /** The last failure to read each member. */
  readonly problems = new Map<string, string>();
  readonly #fleet: Fleet;
  readonly #clients = new Map<string, Promise<Client>>();
  readonly #down = new Map<string, string>();

  constructor(fleet: Fleet) {
    this.#fleet = fleet;
  }

  async read<T>(name: string, work: (reads: Reads) => Promise<T>): Promise<MemberRead<T>> {
    const result = await this.#visit(name, work);
    if (!result.ok) this.problems.set(name, result.problem);
    return result;
  }

  async write(name: string, write: Write): Promise<WriteResult> {
    const result = await this.#visit(name, (kube) => applyWrite(kube, write));
    if (!result.ok) return unanswered(result.problem);
    const { value } = result;
    if (value.outcome === 'refused' && value.refusal.status === 0)
      this.#down.set(name, value.refusal.message);
    return value;
  }

  async #visit<T>(name: string, work: (kube: Client) => Promise<T>): Promise<MemberRead<T>> {
    const known = this.#down.get(name);
    if (known !== undefined) return { ok: false, problem: known };
    try {
      const client = this.#clients.get(name) ?? within(PATIENCE_MS.usual, this.#fleet.connect(name));
      this.#clients.set(name, client);
      return { ok: true, value: await patiently(await client, work) };
    } catch (error) {
      const problem = error instanceof Error ? error.message : String(error);
      if (!isAboutOneRequest(error)) this.#down.set(name, problem);
      return { ok: false, problem };
    }
  }
}

const isAboutOneRequest = (error: unknown): boolean =>
  error instanceof KubeError && error.status < 500 && ![401, 429].includes(error.status);

async function patiently<T>(kube: Client, work: (kube: Client) => Promise<T>): Promise<T> {
  const isSuspect = performance.now() < (suspectUntil.get(kube) ?? 0);
  // An answer clears the member even if it comes too late for us.
  const answer = work(kube).then((value) => {
    suspectUntil.delete(kube);
    return value;
  });
  try {
    return await within(isSuspect ? PATIENCE_MS.suspect : PATIENCE_MS.usual, answer);
  } catch (error) {
    if (error instanceof Silence && !isSuspect)
      suspectUntil.set(kube, performance.now() + PATIENCE_MS.suspectFor);
    throw error;
  }
}

/** The message goes into status, so it does not vary with the limit. */
function within<T>(ms: number, work: Promise<T>): Promise<T> {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(new Silence('The cluster did not answer in time')), ms);
  return abortable(work, limit.signal).finally(() => clearTimeout(timer));
}
