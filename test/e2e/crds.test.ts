import { startCluster } from '../../infra/local/cluster/index.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { catalog } from '../../shared/catalog/index.ts';
import { crdsFor, installCrds } from '../../shared/install/crds.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { refTo } from '../../shared/kube/object.ts';

let cluster;
let kube;

beforeAll(async () => {
  cluster = await startCluster();
  kube = cluster.kube;
});
afterAll(() => cluster?.stop());

const crdKind = kinds.customResourceDefinition;
const stored = (crd) => kube.get(refTo(crdKind, crd));
const outcomeOf = async (crd) => (await installCrds(kube, [crd]))[0].outcome;

/** The Rollout CRD in a group of its own, so that tests do not meet. */
function crdIn(group, { metadata = {}, names = {} } = {}) {
  const [crd] = crdsFor([{ roots: [argoKinds.rollout], access: [] }]);
  const spec = { ...crd.spec, group, names: { ...crd.spec.names, ...names } };
  return { ...crd, metadata: { ...crd.metadata, name: `${spec.names.plural}.${group}`, ...metadata }, spec };
}

describe('installing CRDs', () => {
  it('creates a missing one, returns once it is served, and changes nothing the second time', async () => {
    const crd = crdIn('fresh.example.com');
    expect(await installCrds(kube, [crd])).toEqual([
      { name: 'rollouts.fresh.example.com', outcome: 'created' },
    ]);
    const before = await stored(crd);
    expect(before.status.conditions).toContainEqual(
      expect.objectContaining({ type: 'Established', status: 'True' }),
    );

    expect(await outcomeOf(crd)).toBe('unchanged');
    expect(await stored(crd)).toMatchObject({ metadata: { generation: 1 }, spec: before.spec });
  });

  it('updates an older one of ours', async () => {
    await outcomeOf(crdIn('older.example.com', { names: { shortNames: ['old'] } }));
    const crd = crdIn('older.example.com');
    expect(await outcomeOf(crd)).toBe('updated');
    expect((await stored(crd)).spec.names.shortNames).toEqual(['ro']);
  });

  it('lets two installers race', async () => {
    const crd = crdIn('race.example.com');
    const outcomes = await Promise.all([outcomeOf(crd), outcomeOf(crd)]);
    expect(outcomes.sort()).toEqual(['created', 'unchanged']);
  });

  it.each([
    ['has no label of ours', 'foreign.example.com', { labels: {} }],
    [
      'was applied over ours',
      'over.example.com',
      { annotations: { 'controller-gen.kubebuilder.io/version': 'v1' } },
    ],
  ])('leaves alone one that %s', async (_, group, metadata) => {
    const theirs = crdIn(group, { metadata, names: { shortNames: ['theirs'] } });
    await outcomeOf(theirs);
    const before = await stored(theirs);

    expect(await outcomeOf(crdIn(group))).toBe('foreign');
    expect(await stored(theirs)).toEqual(before);
  });

  it('says why the server will not serve one', async () => {
    await outcomeOf(crdIn('clash.example.com', { names: { plural: 'others' } }));
    await expect(outcomeOf(crdIn('clash.example.com'))).rejects.toThrow(
      /rollouts\.clash\.example\.com: .*already in use/,
    );
  });
});

describe('a Rollout under our CRD', () => {
  beforeAll(() => installCrds(kube, crdsFor(catalog)));

  const spec = {
    replicas: 2,
    selector: { matchLabels: { app: 'shop' } },
    template: { metadata: { labels: { app: 'shop' } }, spec: { containers: [{ name: 'web', later: {} }] } },
    strategy: { canary: { maxSurge: '25%', maxUnavailable: 0, steps: [{ pause: { duration: 10 } }] } },
  };
  const create = (name, overrides = {}) =>
    kube.create(argoKinds.rollout, {
      metadata: { name, namespace: 'default' },
      spec: { ...spec, ...overrides },
    });

  it('is stored as written, with no defaults and no pod field dropped', async () => {
    expect((await create('stored')).spec).toEqual(spec);
  });

  it('scales through the scale subresource, which reports the status that autoscalers need', async () => {
    const ref = refTo(argoKinds.rollout, await create('scaled'));
    await kube.mergePatch(ref, { status: { HPAReplicas: 2, selector: 'app=shop' } }, 'status');

    const scale = await kube.mergePatch(ref, { spec: { replicas: 5 } }, 'scale');

    expect(scale).toMatchObject({ kind: 'Scale', status: { replicas: 2, selector: 'app=shop' } });
    expect(await kube.get(ref)).toMatchObject({ metadata: { generation: 2 }, spec: { replicas: 5 } });
  });

  it('is refused with a field of the wrong type', async () => {
    await expect(create('wrong', { replicas: 'two' })).rejects.toThrow('spec.replicas');
  });

  it('cannot change its selector', async () => {
    const ref = refTo(argoKinds.rollout, await create('fixed'));
    const change = kube.mergePatch(ref, { spec: { selector: { matchLabels: { app: 'cart' } } } });
    await expect(change).rejects.toThrow('cannot be changed');
  });
});
