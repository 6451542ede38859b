import { numaflowKinds, numaplaneKinds } from '../../shared/api/numaplane/kinds.ts';
import type { NumaflowObject, Pipeline } from '../../shared/api/numaplane/numaflow.ts';
import type { UpgradingStatus } from '../../shared/api/numaplane/pipeline-rollout.ts';
import type { Hold } from '../../shared/api/towpath/history.ts';
import { blockOn } from '../../shared/delivery/blocks.ts';
import { conditionOf, withConditions } from '../../shared/delivery/conditions.ts';
import { holdOn } from '../../shared/delivery/hold.ts';
import { reasonFor } from '../../shared/delivery/summary.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import { type KubeEvent, type Write, writeId } from '../../shared/plan/controller.ts';
import { earliest } from '../../shared/plan/time.ts';
import { eventAbout } from '../../shared/plan/writes.ts';
import { editionOf } from './edition.ts';
import { type Family, familyOf } from './family.ts';
import { BLOCKED, type NumaRollout, type NumaStatus, type Problem, REFUSED, type Scene } from './snapshot.ts';

/** What differs between the two kinds of rollout, for the code that they share. */
export const sides = {
  service: {
    kind: numaplaneKinds.serviceRollout,
    childKind: numaflowKinds.service,
    upgrading: 'upgradingISBServiceStatus',
  },
  pipeline: {
    kind: numaplaneKinds.pipelineRollout,
    childKind: numaflowKinds.pipeline,
    upgrading: 'upgradingPipelineStatus',
  },
} as const;

export type NumaSide = (typeof sides)[keyof typeof sides];

export type Health = [status: 'True' | 'False' | 'Unknown', reason: string, message: string];

/** What a pass has found out so far. */
interface Findings {
  /** The status to save, which is done before any other write. */
  status: NumaStatus;
  /** Each depends on the order of its own writes, and on no other sequence. */
  sequences: Write[][];
  /** Recorded with the status. */
  events: KubeEvent[];
  problem?: Problem;
  /** Why a change that is due is not being made. */
  stall?: { reason: string; message: string };
  hold?: Hold;
  /** What Numaflow says of a promoted child that it cannot run. */
  failure?: { reason: string; message: string };
  /** Set while the children are not yet as the spec asks. */
  waitingFor?: string;
  /** What is still to come once they are, such as the end of a retired child. It does not affect the phase. */
  afterwards?: string;
  wakeAt?: Date;
}

/** The draft after a step, and whether things already were as that step wants them. */
export type Tried<D> = readonly [draft: D, isSo: boolean];

/**
 * One pass's plan for one rollout, as far as it has come. It never changes: each method that adds to it returns
 * another. `report` turns the last into writes.
 */
export class Draft<Child extends NumaflowObject = NumaflowObject> {
  readonly side: NumaSide;
  readonly scene: Scene;
  readonly object: KubeObject;
  readonly family: Family<Child>;
  /** Every object of the child's kind in the namespace. */
  readonly neighbours: Child[];
  /** The status as it was read. */
  readonly saved: NumaStatus;
  readonly found: Readonly<Findings>;

  constructor(
    side: NumaSide,
    scene: Scene,
    { object, status, problem }: NumaRollout<unknown>,
    neighbours: Child[],
  ) {
    this.side = side;
    this.scene = scene;
    this.object = object;
    this.neighbours = neighbours;
    this.family = familyOf(object, neighbours);
    this.saved = status;
    this.found = { status, problem, sequences: [], events: [] };
  }

  get status(): Readonly<NumaStatus> {
    return this.found.status;
  }

  /** The record of the present or the latest trial. */
  get upgrading(): Readonly<UpgradingStatus> | undefined {
    return this.status.progressiveStatus?.[this.side.upgrading];
  }

  /** Whether the server has refused any of its writes in this invocation. */
  get hasRefusal(): boolean {
    return this.isRefused(this.found.sequences.flat());
  }

  with(findings: Partial<Findings>): this {
    return Object.assign(Object.create(Draft.prototype) as this, this, {
      found: { ...this.found, ...findings },
    });
  }

  withStatus(changes: NumaStatus): this {
    return this.with({ status: { ...this.status, ...changes } });
  }

  withProgress(changes: NumaStatus['progressiveStatus']): this {
    return this.withStatus({ progressiveStatus: { ...this.status.progressiveStatus, ...changes } });
  }

  /** Changes the record of the trial, if there is one. */
  withRecord(changes: Partial<UpgradingStatus>): this {
    const { upgrading, side } = this;
    return upgrading ? this.withProgress({ [side.upgrading]: { ...upgrading, ...changes } }) : this;
  }

  withCondition(type: string, [status, reason, message]: Health): this {
    const value = { type, status, reason, message, observedGeneration: this.object.metadata.generation };
    return this.withStatus({
      conditions: withConditions('numaplane', this.status.conditions, [value], this.scene.now),
    });
  }

  /** Whether a condition says something other than the saved one. */
  isNews(type: string): boolean {
    const [before, after] = [conditionOf(this.saved, type), conditionOf(this.status, type)];
    return (['status', 'reason', 'message'] as const).some((field) => before?.[field] !== after?.[field]);
  }

  /** The first problem found is the one reported. */
  withProblem(problem: Problem): this {
    return this.with({ problem: this.found.problem ?? problem });
  }

  writing(...writes: Write[][]): this {
    return this.with({ sequences: [...this.found.sequences, writes.flat()] });
  }

  /** Each as a sequence of its own. */
  writingEach(sequences: Write[][]): this {
    return this.with({ sequences: [...this.found.sequences, ...sequences] });
  }

  telling(...what: Parameters<Draft['event']>): this {
    return this.with({ events: [...this.found.events, this.event(...what)] });
  }

  waiting(what: string, until?: Date): this {
    return this.with({ waitingFor: this.found.waitingFor ?? what }).waking(until);
  }

  waitingLater(what: string): this {
    return this.with({ afterwards: this.found.afterwards ?? what });
  }

  waking(at: Date | undefined): this {
    return this.with({ wakeAt: earliest(this.found.wakeAt, at) });
  }

  stalled(reason: string, message: string): this {
    return this.with({ stall: this.found.stall ?? { reason, message } }).waiting(
      `an end to this: ${message}`,
    );
  }

  /** The question to ask before a change that would give the new spec this percentage of the work. */
  holdAt(share: number): Hold | undefined {
    const { object, scene } = this;
    const request = { object, edition: editionOf(object), share, block: blockOn(object, scene.blocks) };
    return holdOn(scene.rules, request, scene.now);
  }

  heldBy(hold: Hold): this {
    return this.with({ hold: this.found.hold ?? hold }).stalled(reasonFor(hold, BLOCKED), hold.message);
  }

  event(reason: string, message: string, type?: KubeEvent['type']): KubeEvent {
    return eventAbout(this.side.kind, this.object, { type, reason, message });
  }

  /** The server's refusal of a write, from this invocation or from when the status was last saved. */
  refusalOf(write: Pick<Write, 'op' | 'target' | 'reason'>): Problem | undefined {
    const id = writeId(write);
    const fresh = this.scene.results.refusals.get(id);
    const saved = conditionOf(this.saved, REFUSED)?.message === id ? this.saved.message : undefined;
    const message = fresh ? `cannot ${write.reason}: ${fresh.message}` : saved;
    return message === undefined ? undefined : { reason: 'WriteRefused', message, write: id };
  }

  /** Whether the server has refused one of these in this invocation. */
  isRefused(writes: Write[]): boolean {
    return writes.some((write) => this.scene.results.refusals.has(writeId(write)));
  }
}

export type PipelineDraft = Draft<Pipeline>;
