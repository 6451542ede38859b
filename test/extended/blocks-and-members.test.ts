import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { shipperKinds } from '../../shared/api/shipper/kinds.ts';
import { GLOBAL_BLOCKS_NAMESPACE, OVERRIDE_ANNOTATION } from '../../shared/api/shipper/rollout-block.ts';
import { catalog } from '../../shared/catalog/index.ts';
import { memberManifests } from '../../shared/install/member.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { refTo } from '../../shared/kube/object.ts';
import { serveCharts } from '../support/charts.ts';
import { isComplete } from '../support/releases.ts';
import { canaryRollout } from '../support/rollouts.ts';
import { useSandbox } from '../support/sandbox.ts';
import { untilEvent, untilPods } from '../support/versions.ts';

const { application, release, rolloutBlock } = shipperKinds;
const cluster = useSandbox({ controllers: ['rollout', 'release'] });
const repo = await serveCharts();
afterAll(() => repo.stop());

const overriding = (list: string | null) => ({ annotations: { [OVERRIDE_ANNOTATION]: list } });
const all = { incumbent: 0, contender: 100 };

/** It cannot be fetched or scheduled, so the controller changes little beneath these tests. */
const environment = {
  chart: { name: 'shop', version: '1.0.0', repoUrl: 'nowhere' },
  values: { replicaCount: 1 },
  clusterRequirements: { regions: [{ name: 'home' }] },
  strategy: { steps: [{ name: 'all', capacity: all, traffic: all }] },
};

const createApplication = (name: string, metadata = {}, changes = {}) =>
  cluster.kube.create(application, {
    metadata: { namespace: cluster.namespace, name, ...metadata },
    spec: { template: { ...environment, ...changes } },
  });

const createRelease = (name: string) =>
  cluster.kube.create(release, {
    metadata: { namespace: cluster.namespace, name },
    spec: { targetStep: 0, environment },
  });

async function block(namespace = cluster.namespace) {
  const spec = { message: 'Big sale', author: { type: 'user', name: 'operator' } };
  return refTo(
    rolloutBlock,
    await cluster.kube.create(rolloutBlock, { metadata: { namespace, name: 'sale' }, spec }),
  );
}

/** What the API server says to a dry run. Empty if it agrees. */
const objection = (...args: string[]): Promise<string> =>
  cluster.kubectl(...args, '--dry-run=server').then(
    () => '',
    ({ stderr }) => stderr,
  );
const patching = (object: string, patch: object) =>
  objection('patch', object, '--type=merge', `--patch=${JSON.stringify(patch)}`);

it.each(['its namespace', GLOBAL_BLOCKS_NAMESPACE])(
  'refuses changes under a block in %s, unless overridden',
  async (where) => {
    const namespace = where === GLOBAL_BLOCKS_NAMESPACE ? where : cluster.namespace;
    await cluster.kube.apply(kinds.namespace, { metadata: { name: namespace } });
    await createApplication('web');
    const first = (await createRelease('by-hand')).metadata.name;
    const sale = await block(namespace);
    const override = `${namespace}/sale`;
    const refusal = `blocked by RolloutBlock ${override}: Big sale`;
    await cluster.until('the API server knows of the block', () => objection('delete', 'app/web'));

    await expect(createApplication('api')).rejects.toThrow(refusal);
    const changes = () =>
      Promise.all([
        patching('app/web', { spec: { revisionHistoryLimit: 3 } }),
        patching(`rel/${first}`, { spec: { targetStep: 1 } }),
        objection('delete', 'app/web'),
        objection('delete', `rel/${first}`),
      ]);
    expect(await changes()).toEqual(Array(4).fill(expect.stringContaining(refusal)));

    await cluster.patch(application, 'web', { metadata: overriding(override) });
    await cluster.patch(release, first, { metadata: overriding(override) });
    expect(await changes()).toEqual(['', '', '', '']);
    await cluster.until('the block lists both', async () => {
      const { overrides } = (await cluster.kube.get<any>(sale)).status ?? {};
      return (
        overrides?.application === `${cluster.namespace}/web` &&
        overrides.release === `${cluster.namespace}/${first}`
      );
    });

    await cluster.kube.delete(sale);
    await cluster.until('its overrides are gone', async () => {
      const both = [await cluster.get(application, 'web'), await cluster.get(release, first)];
      return both.every(({ metadata }) => !metadata.annotations?.[OVERRIDE_ANNOTATION]);
    });
  },
);

it("refuses an override that could never apply, and any change to a Release's environment", async () => {
  for (const list of ['sale', 'elsewhere/sale', `${cluster.namespace}/a, ${cluster.namespace}/b`]) {
    await expect(createApplication('web', overriding(list))).rejects.toThrow(
      'must list blocks as namespace/name',
    );
  }
  const { name } = (await createRelease('by-hand')).metadata;
  for (const change of [{ chart: { version: '2.0.0' } }, { values: { added: { deeply: true } } }]) {
    await expect(cluster.patch(release, name, { spec: { environment: change } })).rejects.toThrow(
      'cannot be changed',
    );
  }
});

it('removes the override of a block that does not exist, and says so', async () => {
  await createApplication('web', overriding(`${cluster.namespace}/missing`));
  await cluster.until('an Event says so', async () =>
    (await cluster.list(kinds.event)).some(({ reason }) => reason === 'RolloutBlockOverrideRemoved'),
  );
  expect((await cluster.get(application, 'web')).metadata.annotations?.[OVERRIDE_ANNOTATION]).toBeFalsy();
});

it('freezes a Rollout, which still scales and aborts, and goes on when the block is deleted', async () => {
  const steps = [{ setWeight: 50 }, { pause: {} }];
  await cluster.apply(canaryRollout('shop', { replicas: 2, steps }));
  await cluster.untilRollout('shop', { phase: 'Healthy' });
  await cluster.argo.setImage('shop', 'shop:v2');
  await cluster.untilRollout('shop', { phase: 'Paused', currentStepIndex: 1 });
  const sale = await block();
  const frozen = {
    phase: 'Paused',
    message: `blocked by RolloutBlock ${cluster.namespace}/sale: "Big sale"`,
  };
  await cluster.untilRollout('shop', frozen);

  await cluster.argo.promote('shop');
  await cluster.patch(argoKinds.rollout, 'shop', { spec: { replicas: 4 } });
  await untilPods(cluster, { v1: 2, v2: 2 });
  await cluster.untilRollout('shop', { ...frozen, currentStepIndex: 1 });

  await cluster.argo.abort('shop');
  await untilPods(cluster, { v1: 4 });

  await cluster.argo.setImage('shop', 'shop:v3');
  await cluster.untilRollout('shop', { ...frozen, currentStepIndex: 0 });
  expect((await untilEvent(cluster, 'RolloutBlocked')).message).toContain('Big sale');
  await cluster.kube.delete(sale);
  await untilPods(cluster, { v1: 2, v3: 2 });
});

it('joins a member by its token, names a bad one in status, and gives a replacement pod traffic', async () => {
  for (const { kind, object } of memberManifests(catalog, { withToken: true }))
    await cluster.kube.apply(kind, object);
  const inSystem = (name: string) => ({ kind: kinds.secret, namespace: 'shipper-system', name });
  const data = await cluster.until(
    'the token is issued',
    async () => (await cluster.kube.get<any>(inSystem('towpath.token'))).data,
  );
  await cluster.kube.create(kinds.secret, {
    metadata: { namespace: 'shipper-system', name: 'home' },
    data: { ...data, token: btoa('expired') },
  });
  await cluster.kube.create(shipperKinds.cluster, {
    metadata: { name: 'home' },
    spec: { region: 'home', apiMaster: cluster.sandbox.url },
  });
  await createApplication('web', {}, { chart: repo.chart() });
  await cluster.until('the status names the cause', async () =>
    /home: .*does not accept our credentials/.test(
      JSON.stringify(await cluster.list(shipperKinds.installationTarget)),
    ),
  );

  await cluster.kube.mergePatch(inSystem('home'), { data });
  const serving = (except?: string) =>
    cluster.until('a pod has traffic', async () =>
      (await cluster.list(kinds.pod, 'shipper-traffic-status=enabled')).find(
        ({ metadata }) => metadata.name !== except,
      ),
    );
  const pod = await serving();
  await cluster.until('the Release is complete', async () => (await cluster.list(release)).some(isComplete));
  await cluster.kube.delete(refTo(kinds.pod, pod));
  expect((await serving(pod.metadata.name)).metadata.labels['shipper-app']).toBe('web');
});
