// A planner that misreads what it has made may delete it and make it again, for ever. The backstop counts those
// rounds across invocations, and holds the next one until somebody changes what the planner works from.

import { createHash } from 'node:crypto';
import { z } from 'zod';
import { isFinished } from '../analysis/run.ts';
import type { ControllerEntry } from '../catalog/entry.ts';
import { kinds } from '../kube/kinds.ts';
import { controllerOf, type Kind, type Ref, refTo } from '../kube/object.ts';
import { type Refusal, type Write, writeId } from '../plan/controller.ts';
import type { Seen } from './reads.ts';

/** A round is the deletion of a child that we made under the present spec, and then a creation of its kind. */
export const MAX_ROUNDS = 10;
/** The status of a held write's refusal. No API server was asked. */
export const HELD = 423;
/** Rounds this far apart are not one loop. */
const QUIET_MS = 3_600_000;
/** Keeps a lease row within DynamoDB's first kilobyte. */
const MAX_REMEMBERED = 32;

/** Stored in the lease row, as JSON. */
const churnSchema = z.object({
  /** A digest of the inputs' generations, and the root's version. Each is absent if our own write has outdated it. */
  inputs: z.string().optional(),
  rootVersion: z.string().optional(),
  /** Digests of the newest children made since those last changed. */
  made: z.array(z.string()),
  /** By cluster and kind. `at` is the time of the last round. */
  tallies: z.record(z.string(), z.object({ rounds: z.number(), at: z.number(), hasDeleted: z.boolean() })),
  /** An update has been aborted since the last creation. */
  isRetreating: z.boolean().optional(),
});

type Churn = z.infer<typeof churnSchema>;

const fresh = (): Churn => ({ made: [], tallies: {} });
const digest = (text: string) => createHash('sha256').update(text).digest('base64url').slice(0, 8);
const idOf = ({ kind, namespace = '', name }: Ref, cluster = '') =>
  `${cluster}/${kind.group}/${kind.kind}/${namespace}/${name}`;
const laneOf = ({ cluster = '', target: { kind } }: Write) => digest(`${cluster}/${kind.group}/${kind.kind}`);
const childOf = ({ target, cluster }: Write) => digest(idOf(target, cluster));

/** Each measurement of a Job metric is a new Job, and old ones are pruned. */
const isRepeatedByDesign = (kind: Kind) => kind.group === kinds.job.group && kind.kind === kinds.job.kind;
/** To delete a finished AnalysisRun or Experiment is to prune history. */
const isHistory = ({ kind, object }: Seen) =>
  kind.group === 'argoproj.io' && isFinished((object.status as { phase?: string } | undefined)?.phase);

/** One key's backstop, for one reconcile. Give its `memory` to the next. */
export class Backstop {
  #churn: Churn;
  readonly #transitions: NonNullable<ControllerEntry['transitions']>;
  /** The last pass's inputs: the root, and whatever else has a spec and no controller. Absent before the first. */
  #generations: Map<string, string> | undefined;
  #rootId: string | undefined;
  #history = new Set<string>();
  readonly #held = new Map<string, Write>();

  /** Memory that is absent or cannot be read has counted nothing. */
  constructor(memory = '', { transitions = {} }: Pick<ControllerEntry, 'transitions'> = {}) {
    this.#transitions = transitions;
    try {
      this.#churn = churnSchema.parse(JSON.parse(memory));
    } catch {
      this.#churn = fresh();
    }
  }

  /** Empty until a child has been made. */
  get memory(): string {
    return this.#churn.made.length > 0 ? JSON.stringify(this.#churn) : '';
  }

  /** The writes that were held in this reconcile and still are, for the planner to see. */
  get refusals(): [string, Refusal][] {
    return [...this.#held]
      .filter(([, write]) => this.#objectsTo(write))
      .map(([id, { target }]) => {
        const message =
          `Towpath has deleted and remade ${target.kind.plural} ${MAX_ROUNDS} times with no change of spec, ` +
          'and has stopped. It goes on after any edit or command';
        return [id, { status: HELD, message, mayPass: true }];
      });
  }

  /** Starts counting again if anybody else has changed an input's spec, or anything in the root, such as by a command. */
  observed(seen: Seen[], root: Seen | undefined): void {
    const inputs = seen.filter(
      (each) => each === root || (each.object.metadata.generation && !controllerOf(each.object)),
    );
    const generations = new Map(
      inputs.map(({ kind, object }) => [
        idOf(refTo(kind, object)),
        `${object.metadata.uid} ${object.metadata.generation}`,
      ]),
    );
    const now = {
      inputs: digest([...generations.values()].sort().join()),
      rootVersion: root?.object.metadata.resourceVersion ?? '',
    };
    const { inputs: before = now.inputs, rootVersion = now.rootVersion } = this.#churn;
    const hasChanged = this.#generations
      ? [...this.#generations].some(([id, was]) => (generations.get(id) ?? was) !== was)
      : before !== now.inputs;

    this.#churn = { ...(hasChanged || rootVersion !== now.rootVersion ? fresh() : this.#churn), ...now };
    this.#generations = generations;
    this.#rootId = root && idOf(refTo(root.kind, root.object));
    this.#history = new Set(
      seen.filter(isHistory).map(({ kind, object }) => digest(idOf(refTo(kind, object)))),
    );
  }

  /** Holds those of the writes that would begin or end another round. True if any was not held before. */
  hold(writes: Write[]): boolean {
    const news = writes.filter((write) => this.#objectsTo(write) && !this.#held.has(writeId(write)));
    for (const write of news) this.#held.set(writeId(write), write);
    return news.length > 0;
  }

  /** Told of each write that the server has stored, or may have. */
  wrote(write: Write, now: number): void {
    const churn = this.#churn;
    const id = idOf(write.target, write.cluster);
    if (id === this.#rootId) delete churn.rootVersion;
    if (write.op !== 'patch' || !write.subresource) {
      delete churn.inputs;
      this.#generations?.delete(id);
    }
    const transitions = (write.events ?? []).map(({ reason }) => this.#transitions[reason]);
    if (transitions.includes('aborted') || transitions.includes('analysis-failed')) churn.isRetreating = true;

    const tally = churn.tallies[laneOf(write)];
    if (this.#undoes(write))
      churn.tallies[laneOf(write)] = { rounds: 0, at: now, ...tally, hasDeleted: true };
    if (write.op !== 'create' || isRepeatedByDesign(write.target.kind)) return;
    delete churn.isRetreating;
    churn.made = [...churn.made.filter((each) => each !== childOf(write)), childOf(write)].slice(
      -MAX_REMEMBERED,
    );
    if (!tally?.hasDeleted) return;
    const rounds = now - tally.at > QUIET_MS ? 1 : tally.rounds + 1;
    churn.tallies[laneOf(write)] = { rounds, at: now, hasDeleted: false };
  }

  #undoes(write: Write): boolean {
    const child = childOf(write);
    return write.op === 'delete' && this.#churn.made.includes(child) && !this.#history.has(child);
  }

  /** An abort may delete what it must. With creations still held, that starts no new round. */
  #objectsTo(write: Write): boolean {
    if (write.op !== 'create' && write.op !== 'delete') return false;
    if ((this.#churn.tallies[laneOf(write)]?.rounds ?? 0) < MAX_ROUNDS) return false;
    return write.op === 'create' || (this.#undoes(write) && !this.#churn.isRetreating);
  }
}
