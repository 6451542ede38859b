import { towpathKinds } from '../../../shared/api/towpath/kinds.ts';
import { demand } from '../model/world.ts';
import type { Office } from './office.ts';

/** A reconcile may rest on policies that it read this long ago. */
const GRACE_MS = 2500;

/** Judges a step by the policies themselves, and never by what the controller says of them. */
export class PolicyReferee {
  readonly #office: Office;
  readonly #changedAt = new Map<string, number>();

  constructor(office: Office) {
    this.#office = office;
    const { store, clock } = office.world;
    store.listeners.push(({ kind, before, after }) => {
      const isPolicy = kind === towpathKinds.policy || kind === towpathKinds.clusterPolicy;
      if (isPolicy && after && before?.spec !== after.spec)
        this.#changedAt.set(after.metadata.uid, clock.now);
    });
  }

  /** Those that select the release, and that it cannot be blamed for missing. */
  policiesOn({ metadata }: any): any[] {
    const { clock } = this.#office.world;
    return this.#office.policies.filter(({ metadata: { uid }, spec }) => {
      const team = spec.selector?.matchLabels.team;
      return (!team || team === metadata.labels?.team) && clock.now - this.#changedAt.get(uid)! > GRACE_MS;
    });
  }

  /** @param since When the user asked for this version. Only what was signed after that can be for it. */
  signed(kind: 'approval' | 'override', object: any, since: number): any[] {
    const all = this.#office.world.store.all(towpathKinds[kind]);
    return all.filter(
      ({ metadata, spec }) =>
        spec.release.uid === object.metadata.uid && Date.parse(metadata.creationTimestamp) > since - 1000,
    );
  }

  /** For a write that has taken a new version to this share. */
  check(object: any, share: number, since: number, what: string): void {
    const { now } = this.#office.world.clock;
    const isOverridden = this.signed('override', object, since).length > 0;
    const people = new Set(
      this.signed('approval', object, since).flatMap(({ spec: { by } }) =>
        by.groups.includes('sre') ? by.name : [],
      ),
    );
    for (const { metadata, spec } of this.policiesOn(object)) {
      const isClosedAt = (time: number) => {
        const clock = new Date(time).toISOString().slice(11, 16);
        return spec.windows?.every(({ from, to }) => clock < from || clock >= to);
      };
      const reasons = {
        'is malformed': spec.frezee,
        freezes: !isOverridden && spec.freeze && !(Date.parse(spec.freeze.until) <= now),
        'has no open window': !isOverridden && isClosedAt(now) && isClosedAt(now - GRACE_MS),
        'lacks approvals': spec.approvals?.some(
          ({ count, beyondPercent }) => share > beyondPercent && people.size < count,
        ),
      };
      for (const [reason, holds] of Object.entries(reasons))
        demand(!holds, 'No step passes a Hold', () => `${what}, though ${metadata.name} ${reason}`);
    }
  }
}
