import fc from 'fast-check';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { sometimes, type Subject } from '../explore.ts';
import { imageOf } from '../model/workloads.ts';
import { demand, type Monitor } from '../model/world.ts';
import { HASH, pause, weight } from '../rollout/manifests.ts';
import { installRollout } from '../rollout/subject.ts';
import { Fleet, GROUP, ORDER } from './fleet.ts';
import { PolicyReferee } from './referee.ts';
import { checkEnd, decrees, liftWhatNeverEnds, signers } from './subjects.ts';

const { constantFrom, oneof, record } = fc;

const isUpdating = ({ status = {} }: any) => status.currentPodHash !== status.stableRS;
const groupOf = ({ metadata }: any) => metadata.labels?.[GROUP];
const orderOf = ({ metadata }: any) => Number(metadata.annotations?.[ORDER] ?? 0);
const unitOf = (rollout: any) => groupOf(rollout) ?? rollout.metadata.name;
const stepsDone = ({ spec, status }: any) =>
  spec.strategy.canary
    ? (status.currentStepIndex ?? 0)
    : Number(
        !!status.blueGreen?.scaleUpPreviewCheckPoint ||
          status.blueGreen?.activeSelector === status.currentPodHash,
      );

/** A step is seen in what it does: a new version gains pods, takes the active Service, or becomes the stable one. */
class StepMonitor implements Monitor {
  readonly #fleet: Fleet;
  readonly #referee: PolicyReferee;
  /** When each version was last asked for. */
  readonly asked = new Map<string, number>();
  /** By policy: the releases and groups that have moved under it, and have not ended. */
  readonly running = new Map<string, Set<string>>();
  #read: any[] = [];
  #before: any;
  /** The hashes that have been stable, latest first. */
  readonly #stable = new Map<string, string[]>();

  constructor(fleet: Fleet) {
    this.#fleet = fleet;
    this.#referee = new PolicyReferee(fleet.office);
    for (const { metadata, status } of fleet.all) this.#stable.set(metadata.name, [status.stableRS]);
    fleet.world.store.listeners.push(({ kind, before, after }) => {
      this.#before = before;
      if (kind !== argoKinds.rollout) return;
      const { metadata, status } = after ?? before;
      if (status?.stableRS !== before?.status?.stableRS)
        this.#stable.set(metadata.name, [status.stableRS, ...(this.#stable.get(metadata.name) ?? [])]);
      // The caps on a group change with its members, and it may then give up a place to wait for an earlier one.
      const stateOf = (each: any) =>
        each && [isUpdating(each), each.status?.abort, each.metadata.generation, groupOf(each)].join();
      if (before && stateOf(before) !== stateOf(after))
        for (const each of [before, after ?? before]) this.forget(each);
    });
  }

  forget(rollout: any): void {
    for (const units of this.running.values()) units.delete(unitOf(rollout));
  }

  reading(): void {
    this.#read = this.#fleet.all;
  }

  writing(): void {}

  wrote({ target, reason }: Write): void {
    const { store } = this.#fleet.world;
    const [before, after] = [this.#before, store.get(target)];
    const owner = target.kind === kinds.replicaSet ? after?.metadata.ownerReferences[0].name : target.name;
    const rollout = this.#read.find(({ metadata }) => metadata.name === owner);
    const now = this.#fleet.get(owner);
    if (!rollout || !now || !before || !after) return;
    const { currentPodHash, stableRS } = now.status ?? {};
    const isBlueGreen = !rollout.spec.strategy.canary;
    const isPromotion =
      target.kind === argoKinds.rollout && stableRS !== before.status?.stableRS && before.status?.stableRS;
    const isSwitch =
      target.kind === kinds.service &&
      after.spec.selector[HASH] === currentPodHash &&
      before.spec.selector[HASH] !== currentPodHash;
    const isGrowth =
      target.kind === kinds.replicaSet &&
      after.metadata.labels[HASH] === currentPodHash &&
      after.spec.replicas > before.spec.replicas;
    const wasStable = this.#stable
      .get(owner)
      ?.slice(Number(!!isPromotion))
      .slice(0, 2)
      .includes(currentPodHash);
    if (wasStable || !stableRS || !(isPromotion || isSwitch || isGrowth)) return;

    const share = isGrowth ? (isBlueGreen ? 0 : 25 * after.spec.replicas) : 100;
    const image = imageOf(
      store.all(kinds.replicaSet).find(({ metadata }) => metadata.labels[HASH] === currentPodHash),
    );
    const since = this.asked.get(`${owner} ${image}`) ?? 0;
    const what = `${owner}: "${reason}"`;
    this.#referee.check(rollout, share, since, what);
    this.#checkCaps(rollout, since, what);
    if (!rollout.status.promoteFull && !now.status.promoteFull)
      this.#checkGroup(rollout, isPromotion ? stepsDone(before) : stepsDone(now), what);
    if (isPromotion) this.forget(rollout);
  }

  #checkCaps(rollout: any, since: number, what: string): void {
    if (this.#referee.signed('override', rollout, since).length > 0) return;
    for (const { metadata, spec } of this.#referee
      .policiesOn(rollout)
      .filter(({ spec }) => spec.maxConcurrent)) {
      const units = (this.running.get(metadata.name) ?? new Set()).add(unitOf(rollout));
      this.running.set(metadata.name, units);
      demand(
        units.size <= spec.maxConcurrent,
        'A cap holds',
        () => `${what}, with ${[...units].join()} under ${metadata.name}`,
      );
    }
  }

  #checkGroup(rollout: any, step: number, what: string): void {
    for (const peer of this.#read.filter(
      (each) => each !== rollout && groupOf(each) && groupOf(each) === groupOf(rollout) && isUpdating(each),
    )) {
      const isAhead =
        orderOf(peer) === orderOf(rollout) ? stepsDone(peer) >= step : orderOf(peer) > orderOf(rollout);
      demand(
        isAhead,
        'A group steps together',
        () => `${what} at step ${step}, ahead of ${peer.metadata.name}`,
      );
    }
  }
}

const NAMES = ['a', 'b', 'c', 'd'];
const which = constantFrom(...NAMES);
const policies = decrees([undefined, undefined, 'red', 'blue']);

const members = record({
  group: constantFrom('g', 'g', 'h', undefined),
  order: sometimes(constantFrom(1, 2)),
  team: constantFrom('red', 'blue'),
  steps: constantFrom(
    [weight(25), pause(10), weight(50), pause(10)],
    [weight(25), pause(), weight(75)],
    [weight(50)],
    [],
    undefined,
  ),
});

/** Up to four Rollouts, in groups and under policies. */
export const groupSubject: Subject = {
  name: 'groups',
  hasPolicies: true,
  install: () => installRollout({}),
  setups: record({
    members: fc.array(members, { minLength: 2, maxLength: 4 }),
    first: fc.array(policies, { maxLength: 3 }),
    endsInAbort: sometimes(which),
  }),
  actions: oneof(
    { arbitrary: policies, weight: 2 },
    record({ apply: constantFrom('v3', 'v1', 'v2'), to: fc.subarray(NAMES, { minLength: 1 }) }),
    {
      arbitrary: record({
        on: which,
        do: constantFrom('promote', 'abort', 'retry', 'promoteFull', 'override', 'break', 'mend', 'delete'),
      }),
      weight: 4,
    },
    record({ on: which, approve: signers }),
    record({ on: which, group: constantFrom('g', 'h', null) }),
  ),
  async begin(world, { members: given, first, endsInAbort }) {
    const fleet = new Fleet(world, Object.fromEntries(given.map((each, index) => [NAMES[index], each])));
    const { office } = fleet;
    await world.run(120);
    const monitor = new StepMonitor(fleet);
    world.monitors.push(monitor);
    const apply = (image: string, names: string[]) => {
      for (const name of names)
        if (!monitor.asked.has(`${name} ${image}`)) monitor.asked.set(`${name} ${image}`, world.clock.now);
      fleet.apply(image, names);
    };
    for (const { policy, spec } of first) office.decree(policy, spec);
    await world.run(3);
    apply('v2', NAMES);

    const commands: Record<string, (name: string) => void> = {
      promote: (name) => fleet.promote(name),
      abort: (name) => fleet.command(name, { abort: true }),
      retry: (name) => fleet.command(name, { abort: null }),
      promoteFull: (name) => fleet.command(name, { promoteFull: true }),
      override: (name) => (office.override(fleet.get(name)), monitor.forget(fleet.get(name))),
      break: (name) => fleet.patch(name, { spec: { progressDeadlineSeconds: -1 } }),
      mend: (name) => fleet.patch(name, { spec: { progressDeadlineSeconds: null } }),
      delete: (name) => fleet.delete(name),
    };
    return {
      act(action) {
        if (action.policy) {
          office.decree(action.policy, action.spec);
          monitor.running.clear();
        } else if (action.apply) apply(action.apply, action.to);
        else if (!fleet.get(action.on)) return;
        else if (action.approve) office.approve(fleet.get(action.on), action.approve[0], [action.approve[1]]);
        else if (action.do) commands[action.do]!(action.on);
        else fleet.patch(action.on, { metadata: { labels: { [GROUP]: action.group } } });
      },
      async finish() {
        await world.comeToRest();
        checkNoSilence(fleet);
        if (endsInAbort) await checkAbort(fleet, fleet.get(endsInAbort));
        liftWhatNeverEnds(office);
        const isDone = () => fleet.all.every(({ status }) => status.phase === 'Healthy');
        for (let round = 0; round < 20 && !isDone(); round++) {
          const holds = fleet.all.map((each) => office.historyOf(each).hold);
          for (const [index, rollout] of fleet.all.entries()) {
            for (const command of ['mend', 'retry', 'promote']) commands[command]!(rollout.metadata.name);
            if (holds[index]?.kind === 'AwaitingApproval')
              for (const name of ['first', 'second']) office.approve(rollout, name);
          }
          const ends = holds.flatMap((hold) => (hold?.until ? Date.parse(hold.until) : []));
          await world.run((Math.max(world.clock.now, ...ends) - world.clock.now) / 1000 + 150);
        }
        demand(isDone(), 'No group deadlocks', () =>
          JSON.stringify(fleet.all.map(({ status }) => status.message)),
        );
        await world.comeToRest();
        checkEnd(office, fleet.all);
      },
    };
  },
};

/** At rest, an update that has not ended says why. */
function checkNoSilence(fleet: Fleet): void {
  for (const { metadata, status } of fleet.all.filter(isUpdating))
    demand(
      status.phase !== 'Progressing',
      'Nothing hangs in silence',
      () => `${metadata.name}: ${status.message}`,
    );
}

async function checkAbort(fleet: Fleet, rollout: any): Promise<void> {
  if (!rollout || !groupOf(rollout) || !isUpdating(rollout) || rollout.status.abort) return;
  const updating = fleet.all.filter((each) => groupOf(each) === groupOf(rollout) && isUpdating(each));
  await fleet.after(() => fleet.command(rollout.metadata.name, { abort: true }), 30);
  for (const { metadata } of updating)
    demand(
      fleet.get(metadata.name).status.abortedAt,
      'A group aborts together',
      () => `${metadata.name} goes on`,
    );
}
