import { explore, historiesOf, play, type Subject } from './explore.ts';
import { keptPromises, sweep } from './sweep.ts';
import type { Installed } from './model/world.ts';
import { groupSubject } from './policy/group-subject.ts';
import { rolloutSubject } from './rollout/subject.ts';
import fc from 'fast-check';

it.each([
  [300, 'rollout'],
  [60, 'analysis'],
  [25, 'release'],
  [40, 'batch'],
  [60, 'groups'],
  [15, 'rollout-policies'],
  [5, 'release-policies'],
  [10, 'batch-policies'],
  [6, 'isbservice-policies'],
])(
  'keeps every promise through %i random histories of the subject %s',
  async (histories, subject) => {
    expect(await sweep(subject, histories)).toMatch(keptPromises(histories));
  },
  1_200_000,
);

it('plays a history the same way every time', async () => {
  for (const history of fc.sample(historiesOf(rolloutSubject), { numRuns: 3, seed: 1 })) {
    const first = await play(rolloutSubject, history);
    const again = await play(rolloutSubject, JSON.parse(JSON.stringify(history)));
    expect(again.world.trace).toEqual(first.world.trace);
  }
});

describe('the simulation catches a controller that', () => {
  async function failureOf(spoil: (installed: Installed) => Installed) {
    const subject: Subject = {
      ...rolloutSubject,
      install: (world) => rolloutSubject.install(world).map((one, index) => (index === 0 ? spoil(one) : one)),
    };
    const { failure } = await explore(subject, { histories: 200, seed: 1 });
    return { ...failure!, subject };
  }

  const planning =
    (change: (plan: Installed['controller']['plan']) => Installed['controller']['plan']) =>
    ({ entry, controller }: Installed) => ({
      entry,
      controller: { ...controller, plan: change((...args) => controller.plan(...args)) },
    });

  it('moves the weight before the pods are there', async () => {
    const asIfReady = (replicaSet: any) => ({
      ...replicaSet,
      status: { ...replicaSet.status, availableReplicas: replicaSet.spec.replicas },
    });
    const { history, error, subject } = await failureOf(
      planning(
        (plan) =>
          (snapshot, ...rest) =>
            plan({ ...snapshot, replicaSets: snapshot.replicaSets.map(asIfReady) }, ...rest),
      ),
    );
    expect(error.message).toMatch(/^No route without pods/);
    expect(history.steps.length).toBeLessThanOrEqual(2);

    const printed = JSON.parse(JSON.stringify(history));
    expect((await play(subject, printed)).error).toEqual(error);
    expect((await play(rolloutSubject, printed)).error).toBeUndefined();
  });

  const blindTo = (blind: (snapshot: any) => object) =>
    planning(
      (plan) =>
        (snapshot, ...rest) =>
          plan({ ...snapshot, ...blind(snapshot) }, ...rest),
    );
  const withoutRule = (rule: string) =>
    blindTo(({ ledger }) => {
      const policies = ledger.rulebook?.policies.map((each) => ({
        ...each,
        spec: each.spec && { ...each.spec, [rule]: undefined },
      }));
      return { ledger: { ...ledger, rulebook: policies && { ...ledger.rulebook, policies } } };
    });

  it.each([
    ['ignores freezes', withoutRule('freeze'), /^No step passes a Hold: .* freezes/],
    ['ignores approvals', withoutRule('approvals'), /^No step passes a Hold: .* lacks approvals/],
    ['ignores caps', withoutRule('maxConcurrent'), /^A cap holds/],
    ['ignores its group', blindTo(() => ({ peers: [] })), /^A group (steps|aborts) together/],
    [
      'takes every other member to be behind it',
      blindTo(({ peers = [] }) => ({
        peers: peers.map((peer) => ({ ...peer, status: { ...peer.status, currentStepIndex: 0 } })),
      })),
      /^No group deadlocks/,
    ],
  ])('%s', async (_, spoil, promise) => {
    const subject = { ...groupSubject, install: (world) => groupSubject.install(world).map(spoil) };
    const errors = [];
    for (const history of fc.sample(historiesOf(subject), { numRuns: 60, seed: 1, unbiased: true })) {
      errors.push((await play(subject, history)).error?.message ?? '');
      if (promise.test(errors.at(-1)!)) break;
    }
    expect(errors.at(-1)).toMatch(promise);
  });

  it('sets no timers', async () => {
    const { error } = await failureOf(
      planning((plan) => (...args) => ({ ...plan(...args), wakeAt: undefined })),
    );
    expect(error.message).toMatch(/^At rest, no writes: only a resync/);
  });
});
