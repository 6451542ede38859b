import { numaflowKinds, numaplaneKinds } from '../../shared/api/numaplane/kinds.ts';
import type { NumaflowObject } from '../../shared/api/numaplane/numaflow.ts';
import type { UpgradingStatus } from '../../shared/api/numaplane/pipeline-rollout.ts';
import { freezeOf } from '../../shared/delivery/blocks.ts';
import { type KubeObject, timestamp } from '../../shared/kube/object.ts';
import { type KubeEvent, type Write, writeId } from '../../shared/plan/controller.ts';
import { earliest } from '../../shared/plan/time.ts';
import { eventAbout } from '../../shared/plan/writes.ts';
import { type Family, familyOf } from './family.ts';
import type { Problem, NumaRollout, NumaStatus, Scene } from './snapshot.ts';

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

type Side = (typeof sides)[keyof typeof sides];

export type Health = [status: 'True' | 'False' | 'Unknown', reason: string, message: string];

const MAX_MESSAGE_LENGTH = 1024;

/** One pass's plan for one rollout, while it is being put together. `report` turns it into writes. */
export class Draft<Child extends NumaflowObject = NumaflowObject> {
  readonly side: Side;
  readonly scene: Scene;
  readonly object: KubeObject;
  readonly family: Family<Child>;
  /** Every object of the child's kind in the namespace. */
  readonly neighbours: Child[];
  /** The status as it was read. */
  readonly saved: NumaStatus;
  /** The status to save, which is done before any other write. */
  readonly status: NumaStatus;
  /** Each depends on the order of its own writes, and on no other sequence. */
  readonly sequences: Write[][] = [];
  /** Recorded with the status. */
  readonly events: KubeEvent[] = [];
  problem?: Problem;
  /** Why a change that is due is not being made. */
  held?: { reason: string; message: string };
  /** What Numaflow says of a promoted child that it cannot run. */
  failure?: { reason: string; message: string };
  /** Set while the children are not yet as the spec asks. */
  waitingFor?: string;
  /** What is still to come once they are, such as the end of a retired child. It does not affect the phase. */
  afterwards?: string;
  wakeAt?: Date;

  constructor(
    side: Side,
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
    this.status = structuredClone(status);
    this.problem = problem;
  }

  get progress(): NonNullable<NumaStatus['progressiveStatus']> {
    return (this.status.progressiveStatus ??= {});
  }

  /** The record of the present or the latest trial. */
  get upgrading(): UpgradingStatus | undefined {
    return this.status.progressiveStatus?.[this.side.upgrading];
  }

  write(...writes: Write[][]): void {
    this.sequences.push(writes.flat());
  }

  wait(what: string, until?: Date): void {
    this.waitingFor ??= what;
    this.wake(until);
  }

  wake(at: Date | undefined): void {
    this.wakeAt = earliest(this.wakeAt, at);
  }

  hold(reason: string, message: string): void {
    this.held ??= { reason, message };
    this.wait(`an end to this: ${message}`);
  }

  /** Ask just before a change that a RolloutBlock forbids. A yes is recorded as the reason for the delay. */
  isBlocked(): boolean {
    const freeze = freezeOf(this.object, this.scene.blocks);
    if (freeze) this.hold('RolloutBlocked', freeze);
    return freeze !== undefined;
  }

  event(reason: string, message: string, type?: KubeEvent['type']): KubeEvent {
    return eventAbout(this.side.kind, this.object, { type, reason, message });
  }

  /** The server's refusal of a write, from this invocation or from when the status was last saved. */
  refusalOf(write: Pick<Write, 'op' | 'target' | 'reason'>): string | undefined {
    const opening = `cannot ${write.reason}: `;
    const fresh = this.scene.results.refusals.get(writeId(write));
    if (fresh) return opening + fresh.message;
    return this.saved.phase === 'Failed' && this.saved.message?.startsWith(opening)
      ? this.saved.message
      : undefined;
  }

  /** Whether the server has refused one of these in this invocation. */
  isRefused(writes: Write[]): boolean {
    return writes.some((write) => this.scene.results.refusals.has(writeId(write)));
  }

  /** Returns whether the condition now says something new. */
  setCondition(type: string, [status, reason, text]: Health): boolean {
    const { conditions = [] } = this.status;
    const before = this.saved.conditions?.find((condition) => condition.type === type);
    const message = text.slice(0, MAX_MESSAGE_LENGTH);
    const isSame = before?.status === status && before.reason === reason;
    const lastTransitionTime = isSame ? before.lastTransitionTime : timestamp(this.scene.now);
    const observedGeneration = this.object.metadata.generation;
    this.status.conditions = [
      ...conditions.filter((condition) => condition.type !== type),
      { type, status, reason, message, lastTransitionTime, observedGeneration },
    ].sort((a, b) => (a.type < b.type ? -1 : 1));
    return !isSame || before.message !== message;
  }
}
