import { apiServer } from '../../test/simulation/model/api-server.ts';
import { aWorld } from '../../test/simulation/rollout/scenario.ts';
import { argoKinds } from '../api/argo/kinds.ts';
import { kinds } from '../kube/kinds.ts';
import { controllerReference, refTo } from '../kube/object.ts';
import { Backstop, HELD, MAX_ROUNDS } from './backstop.ts';
import { reconcile } from './reconcile.ts';
import { create, edit, eventAbout, patchStatus, remove } from '../plan/writes.ts';

const key = { controller: 'rollout', kind: 'Rollout', namespace: 'shop', name: 'web' };
const ROOT = { kind: argoKinds.rollout, namespace: 'shop', name: 'web' };
const WORKLOAD = { kind: kinds.deployment, namespace: 'shop', name: 'web' };
const why = { reason: 'test' };

/** One key whose planner makes and deletes children of this kind. Only the backstop's memory passes between reconciles. */
function aKey(kind = kinds.configMap) {
  const { store, workloads } = aWorld();
  const kube = apiServer(store, workloads, () => {});
  store.create(argoKinds.rollout, { metadata: { name: 'web', namespace: 'shop' }, spec: { replicas: 1 } });
  store.create(kinds.deployment, { metadata: { name: 'web', namespace: 'shop' }, spec: { replicas: 0 } });
  const observe = async (_, reads) => ({
    root: await reads.get(ROOT),
    workload: await reads.get(WORKLOAD),
    children: await reads.list(kind, { namespace: 'shop' }),
  });
  const bench = {
    store,
    now: 1e12,
    memory: '',
    made: 0,
    children: () => store.all(kind),
    events: () => store.all(kinds.event).filter(({ type }) => type === 'Warning'),
    make: (root, name = `child-${bench.made}`) =>
      create(
        kind,
        { metadata: { name, namespace: 'shop', ownerReferences: [controllerReference(ROOT.kind, root)] } },
        why,
      ),
    drop: (child) => remove(kind, child, why),
    async run(planner, times = 1) {
      let outcome;
      for (let left = times; left > 0; left--) {
        const backstop = new Backstop(bench.memory, { transitions: { Aborted: 'aborted' } });
        const wrote = ({ op }, result) =>
          (bench.made += Number(op === 'create' && result.outcome === 'applied'));
        const plan = (snapshot, _, results) => ({ writes: planner(snapshot, results) });
        const clock = () => new Date(bench.now);
        outcome = await reconcile({ observe, plan }, key, {
          kube,
          backstop,
          clock,
          observer: { wrote },
        } as any);
        if (outcome.end === 'failed') throw outcome.error;
        bench.memory = backstop.memory;
      }
      return outcome;
    },
    /** A planner that is never content with its child. */
    remake: ({ root, children }) => (children.length > 0 ? bench.drop(children[0]) : bench.make(root)),
    /** One round, with the child left in place. */
    async round() {
      const before = bench.made;
      await bench.run((snapshot) => (bench.made > before ? [] : bench.remake(snapshot)));
    },
  };
  return bench;
}

const setStatus = (root, after: object, events = []) =>
  patchStatus(
    ROOT.kind,
    root,
    { before: root.status ?? {}, after: { ...root.status, ...after } },
    { ...why, events },
  );

describe('a controller that keeps deleting and remaking a child', () => {
  it('stops with the child in place and one Warning, and stays stopped', async () => {
    const bench = aKey();

    const outcome = await bench.run(bench.remake, 5);

    expect([bench.made, bench.children().length]).toEqual([MAX_ROUNDS + 1, 1]);
    expect([...outcome.refusals.values()]).toMatchObject([{ status: HELD }]);
    expect(bench.events()).toMatchObject([
      {
        reason: 'ChurnStopped',
        involvedObject: { name: 'web' },
        message: expect.stringContaining('configmaps 10 times'),
      },
    ]);
    expect(bench.memory.length).toBeLessThan(700);
  });

  it('stops if each round has its own invocation, minutes apart', async () => {
    const bench = aKey();
    for (let round = 0; round < 3 * MAX_ROUNDS; round++, bench.now += 600_000) await bench.round();
    expect(bench.made).toBe(MAX_ROUNDS + 1);
  });

  it('stops if it makes the next child first, and writes its status and its inputs as it goes', async () => {
    const bench = aKey();
    const planner = ({ root, workload, children }) => {
      if (root.status?.count !== bench.made) return setStatus(root, { count: bench.made });
      const note = edit(kinds.deployment, workload, { spec: { minReadySeconds: bench.made } }, why);
      if (note.length > 0) return note;
      return children.length > 1 ? bench.drop(children[0]) : bench.make(root);
    };

    await bench.run(planner, 20);

    expect([bench.made, bench.children().length]).toEqual([MAX_ROUNDS + 2, 2]);
  });

  it.each(
    [
      ['its spec changes', ROOT, { spec: { replicas: 2 } }],
      ['the spec of an object that it reads changes', WORKLOAD, { spec: { paused: true } }],
      ['it is given a command in its status', ROOT, { status: { abort: true } }, 'status'],
      ['it is given a command in an annotation', ROOT, { metadata: { annotations: { command: 'cancel' } } }],
    ].map(([what, ref, patch, subresource]) => ({ what, ref, patch, subresource })),
  )('goes on once $what', async ({ ref, patch, subresource }: any) => {
    const bench = aKey();
    await bench.run(bench.remake, 2);

    bench.store.merge(ref, patch, subresource);
    await bench.run(bench.remake, 2);

    expect(bench.made).toBe(2 * (MAX_ROUNDS + 1));
  });

  it('may still delete the child when it aborts by itself, and that starts no new round', async () => {
    const bench = aKey();
    await bench.run(bench.remake, 2);
    const aborting = (snapshot) => [
      ...bench.remake(snapshot),
      ...setStatus(snapshot.root, { abort: true }, [
        eventAbout(ROOT.kind, snapshot.root, { reason: 'Aborted', message: '' }),
      ]),
    ];

    await bench.run(aborting);

    expect([bench.made, bench.children()]).toEqual([MAX_ROUNDS + 1, []]);
  });

  it('is told of the hold, and may go on with other writes', async () => {
    const bench = aKey();
    const planner = (snapshot, { refusals }) =>
      refusals.size > 0
        ? edit(kinds.deployment, snapshot.workload, { spec: { paused: true } }, why)
        : bench.remake(snapshot);

    await bench.run(planner);

    expect(bench.store.get(WORKLOAD).spec.paused).toBe(true);
  });
});

describe('sound work', () => {
  const ROUNDS = 3 * MAX_ROUNDS;

  it.each([
    ['a Job for each measurement', kinds.job, () => {}],
    [
      'a retry each time',
      kinds.configMap,
      ({ store, made }) => store.merge(ROOT, { status: { abort: made % 2 === 0 } }, 'status'),
    ],
    [
      'a new template each time',
      kinds.configMap,
      ({ store, made }) => store.merge(WORKLOAD, { spec: { minReadySeconds: made } }),
    ],
    ['a round every two hours', kinds.configMap, (bench) => (bench.now += 7_200_000)],
    [
      'pruning finished runs',
      argoKinds.analysisRun,
      ({ store, children }) =>
        store.merge(refTo(argoKinds.analysisRun, children()[0]), { status: { phase: 'Failed' } }, 'status'),
    ],
    [
      'replacing a child that somebody else deletes',
      kinds.configMap,
      ({ store, children }) => store.delete(refTo(kinds.configMap, children()[0])),
    ],
  ])('is never stopped: %s', async (_, kind, between) => {
    const bench = aKey(kind);
    for (let round = 0; round < ROUNDS; round++) {
      await bench.round();
      between(bench);
    }
    expect([bench.made, bench.events()]).toEqual([ROUNDS, []]);
  });

  it('is never stopped: replacing many children once each after a change of spec', async () => {
    const bench = aKey();
    await bench.run(({ root, children }) => (children.length < ROUNDS ? bench.make(root) : []), 3);
    bench.store.merge(ROOT, { spec: { replicas: 2 } });

    await bench.run(({ root, children }) => {
      if (children.length < ROUNDS) return bench.make(root, `new-${bench.made}`);
      return children
        .filter(({ metadata }) => metadata.name.startsWith('child'))
        .slice(0, 1)
        .flatMap(bench.drop);
    }, 5);

    expect([bench.made, bench.events()]).toEqual([2 * ROUNDS, []]);
  });
});

it.each(['', 'not JSON', '{"made":1}'])('counts from nothing when its memory is %j', async (memory) => {
  const bench = Object.assign(aKey(), { memory });
  await bench.run(bench.remake, 2);
  expect(bench.made).toBe(MAX_ROUNDS + 1);
});
