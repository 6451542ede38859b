import { environmentHash } from '../../../shared/api/shipper/environment.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { KubeError } from '../../../shared/kube/errors.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { refTo } from '../../../shared/kube/object.ts';
import {
  aFleet,
  anApplication,
  anUpdate,
  apply,
  conditionOf,
  everywhere,
  isComplete,
  step,
  stepTo,
  wait,
  writesFrom,
} from '../../../test/simulation/release/scenario.ts';

const OVERRIDE = 'shipper.booking.com/rollout-block.override';
const imagesOf = ({ releases }) => releases.map(({ spec }) => spec.environment.values.image);
const imageIn = ({ application }) => application.spec.template.values.image;

it('hashes an environment as Shipper does', () => {
  const environment = {
    strategy: { steps: [step('full on', [0, 100])] },
    values: { replicaCount: 3 },
    clusterRequirements: { regions: [{ name: 'local' }], capabilities: [] },
    chart: { repoUrl: 'https://charts.example.com', name: 'nginx', version: '0.0.1' },
  };
  expect(environmentHash(environment)).toBe('64acf062');
});

it('makes a Release with a resolved version, its labels and one owner', async () => {
  const shop = aFleet();
  shop.apply({ version: '^1' });
  shop.edit({ metadata: { labels: { team: 'a', 'shipper-app': 'other' } } });
  await wait(shop);
  const { metadata, spec, status } = shop.application;
  const hash = environmentHash(spec.template);
  expect(spec.template.chart.version).toBe('1.4.0');
  expect(metadata.annotations['shipper.booking.com/app.chart.version.raw']).toBe('^1');
  expect(status.history).toEqual([`shop-${hash}-0`]);
  expect(shop.newest.metadata).toMatchObject({
    labels: {
      team: 'a',
      'shipper-app': 'shop',
      'shipper-release': `shop-${hash}-0`,
      'shipper-release-hash': hash,
    },
    ownerReferences: [{ uid: metadata.uid }],
  });
  expect(status.conditions.map(({ type, status }) => `${type} ${status}`)).toEqual([
    'Aborting False',
    'Blocked False',
    'ReleaseSynced True',
    'RollingOut False',
    'ValidHistory True',
  ]);
});

it('neither writes nor asks the repository at rest', async () => {
  const shop = await anUpdate();
  const [writes, requests] = [writesFrom(shop), shop.repository.requests];
  await shop.world.resync();
  expect([writes(), shop.repository.requests]).toEqual([[], requests]);
});

it('makes no Release of a chart that is not published', async () => {
  const shop = await apply(await anApplication(), { chart: 'missing' });
  expect(conditionOf(shop.application, 'RollingOut')).toMatchObject({
    status: 'False',
    reason: 'ChartVersionResolutionFailed',
  });
  expect(shop.events).toContain('ChartVersionResolutionFailed: no such chart');
  expect([shop.releases.length, shop.fleet]).toEqual([1, everywhere('v1 4/4')]);
});

it('rolls back as an ordinary Release, and keeps only as many as the limit', async () => {
  const shop = await anApplication();
  const first = shop.newest.metadata.name;
  shop.edit({ spec: { revisionHistoryLimit: 0 } });
  await apply(shop, { image: 'v2' });
  await apply(shop, { image: 'v1' });
  expect(shop.newest.metadata.name).toBe(first.replace(/0$/, '1'));
  expect([imagesOf(shop), shop.fleet]).toEqual([['v2', 'v1'], everywhere('v1 4/4')]);
  expect(shop.member('east').store.all(kinds.deployment)).toHaveLength(2);
});

it('replaces a contender that is not complete, even one that once was', async () => {
  const shop = await anUpdate();
  await stepTo(shop, 2);
  await stepTo(shop, 0);
  expect(isComplete(shop.newest)).toBe(false);
  await apply(shop, { image: 'v3' });
  expect([imagesOf(shop), shop.fleet]).toEqual([['v1', 'v3'], everywhere('v1 4/4, v3 0/1')]);
});

describe('deleting the newest Release', () => {
  it('puts the template, the pods and the shared objects back', async () => {
    const shop = await anUpdate();
    await stepTo(shop, 1);
    expect(shop.shared('east').data).toEqual({ v2: 'on' });
    shop.abort();
    await wait(shop);
    expect([imageIn(shop), imagesOf(shop), shop.fleet]).toEqual(['v1', ['v1'], everywhere('v1 4/4')]);
    expect(shop.shared('east').data).toEqual({ v1: 'on' });
    expect(conditionOf(shop.application, 'Aborting')).toMatchObject({
      status: 'False',
      reason: 'ReleaseAborted',
    });
  });

  it('takes traffic from its pods only as the incumbent gets its own back', async () => {
    const shop = await anUpdate();
    await stepTo(shop, 2);
    shop.member('west').workloads.stall(60);
    shop.abort();
    await wait(shop);
    expect(shop.fleet).toEqual({ east: 'v1 4/4', west: 'v1 0/4, v2 4/4' });
    expect(conditionOf(shop.application, 'Aborting').status).toBe('True');
    const { workloads } = shop.member('west');
    workloads.lose(shop.pods('west').at(-1), 600);
    await wait(shop, 60);
    expect(shop.in('west')).toBe('v1 3/4, v2 1/4');
  });

  it('needs no repository to move the traffic', async () => {
    const shop = await anUpdate();
    await stepTo(shop, 1);
    shop.repository.isDown = true;
    shop.abort();
    await wait(shop);
    expect(shop.fleet).toEqual(everywhere('v1 4/4'));
    shop.repository.isDown = false;
    await wait(shop, 45);
    expect(shop.shared('east').data).toEqual({ v1: 'on' });
  });

  describe('before the Application has recorded it', () => {
    async function anUnrecordedRelease() {
      const shop = await anApplication();
      shop.world.crashAfterWrite(1, 5);
      shop.apply({ image: 'v2' });
      await wait(shop, 1);
      expect([imagesOf(shop), shop.application.status.history.length]).toEqual([['v1', 'v2'], 1]);
      return shop;
    }

    it('is an abort all the same', async () => {
      const shop = await anUnrecordedRelease();
      shop.abort();
      await wait(shop, 120);
      expect([imageIn(shop), imagesOf(shop), shop.fleet]).toEqual(['v1', ['v1'], everywhere('v1 4/4')]);
    });

    it('keeps an edit that came with it', async () => {
      const shop = await anUnrecordedRelease();
      shop.abort();
      shop.apply({ image: 'v3' });
      await wait(shop, 120);
      expect([imageIn(shop), imagesOf(shop)]).toEqual(['v3', ['v1', 'v3']]);
    });

    it('leaves nothing if the Application goes too', async () => {
      const shop = await anUnrecordedRelease();
      shop.delete();
      await wait(shop, 120);
      expect(shop.releases).toEqual([]);
    });
  });

  it('keeps an edit that came with it', async () => {
    const shop = await anUpdate();
    shop.abort();
    await apply(shop, { image: 'v3' });
    expect([imageIn(shop), imagesOf(shop)]).toEqual(['v3', ['v1', 'v3']]);
  });

  it('starts the only Release again at step 0', async () => {
    const shop = await anApplication({ strategy: 'vanguard' });
    await stepTo(shop, 1);
    const { name } = shop.newest.metadata;
    shop.abort();
    await wait(shop);
    expect(shop.newest).toMatchObject({ metadata: { name }, status: { achievedStep: { step: 0 } } });
    expect(shop.fleet).toEqual(everywhere('v1 0/1'));
  });

  it('keeps the pods of the only Release if step 0 needs them', async () => {
    const shop = await anApplication();
    const writes = writesFrom(shop, /scale|pod|uninstall/);
    shop.abort();
    await wait(shop);
    expect([isComplete(shop.newest), writes()]).toEqual([true, []]);
  });
});

it('keeps an unfinished first Release serving until the next can take over', async () => {
  const shop = await anApplication({ strategy: 'vanguard' });
  await stepTo(shop, 1);
  await apply(shop, { image: 'v2' });
  expect([imagesOf(shop), shop.fleet]).toEqual([['v2'], everywhere('v1 2/2, v2 0/1')]);
  await stepTo(shop, 2);
  expect(shop.fleet).toEqual(everywhere('v2 4/4'));
});

describe('a RolloutBlock', () => {
  it('holds a new template and a step, keeps pods in traffic, and lets go when it is deleted', async () => {
    const shop = await anUpdate();
    shop.block();
    await stepTo(shop, 1);
    shop.member('east').workloads.lose(shop.serving('east')[0]);
    await apply(shop, { image: 'v3' });
    expect([imagesOf(shop), shop.fleet]).toEqual([['v1', 'v2'], everywhere('v1 4/4, v2 0/1')]);
    for (const object of [shop.application, shop.newest]) {
      expect(conditionOf(object, 'Blocked')).toMatchObject({ status: 'True', reason: 'RolloutsBlocked' });
    }
    expect(shop.events).toContain('RolloutBlocked: blocked by RolloutBlock shop/sale: "Not today"');
    shop.block(false);
    await wait(shop);
    expect(shop.fleet).toEqual(everywhere('v1 4/4, v3 0/1'));
  });

  it('lets a Release through that inherits an override, and lets its abort finish', async () => {
    const shop = await anApplication();
    shop.block();
    shop.annotate({ [OVERRIDE]: 'shop/sale' });
    await apply(shop, { image: 'v2', strategy: 'vanguard' });
    await stepTo(shop, 1);
    expect(shop.fleet).toEqual(everywhere('v1 2/2, v2 2/2'));
    shop.abort();
    await wait(shop);
    expect(shop.fleet).toEqual(everywhere('v1 4/4'));
  });
});

describe('deleting the Application', () => {
  it('clears a cluster that was down once it is back', async () => {
    const shop = await anUpdate();
    shop.member('west').isDown = true;
    shop.delete();
    await wait(shop);
    expect(Object.keys(shop.fleet)).toEqual(['west']);
    shop.member('west').isDown = false;
    await wait(shop, 60);
    expect(shop.fleet).toEqual({});
  });

  it('leaves orphaned Releases running, for the next Application of that name to adopt', async () => {
    const shop = await anApplication();
    const writes = writesFrom(shop, /scale|pod|install|create/);
    shop.world.store.delete(refTo(shipperKinds.application, shop.application));
    shop.editRelease({ metadata: { ownerReferences: null } });
    await wait(shop);
    expect(shop.events).toContainEqual(expect.stringContaining('NoApplication'));
    await apply(shop);
    expect(shop.newest.metadata.ownerReferences[0].uid).toBe(shop.application.metadata.uid);
    expect(writes().filter((reason) => !reason.startsWith('report'))).toEqual([]);
  });
});

it('carries on in mid-release from a backup that has no uids or owners', async () => {
  const shop = await anUpdate();
  await stepTo(shop, 1);
  const { store } = shop.world;
  const pods = shop.pods('east');
  const { application, release, installationTarget, capacityTarget, trafficTarget } = shipperKinds;
  for (const kind of [application, release, installationTarget, capacityTarget, trafficTarget]) {
    for (const { metadata, spec, status } of store.all(kind)) {
      const { name, namespace, labels, annotations } = metadata;
      store.delete({ kind, namespace, name });
      const isStatusDropped = kind === capacityTarget || kind === trafficTarget;
      store.create(kind, {
        metadata: { name, namespace, labels, annotations },
        spec,
        status: isStatusDropped ? undefined : status,
      });
    }
  }
  await wait(shop);
  expect(shop.pods('east')).toEqual(pods);
  expect(shop.newest.metadata.ownerReferences[0].uid).toBe(shop.application.metadata.uid);
  await stepTo(shop, 2);
  expect(shop.fleet).toEqual(everywhere('v2 4/4'));
});

describe('bad input', () => {
  it('in the Application is named, and its Releases are kept up', async () => {
    const shop = await anApplication();
    shop.edit({ spec: { template: { strategy: { steps: [] } } } });
    shop.member('east').workloads.lose(shop.pods('east')[0]);
    await wait(shop);
    expect(conditionOf(shop.application, 'ReleaseSynced').message).toContain('spec.template.strategy.steps');
    expect(shop.fleet).toEqual(everywhere('v1 4/4'));
  });

  it('that is only an unknown field gets a Warning, and is released', async () => {
    const shop = await anApplication();
    shop.edit({ spec: { template: { strategy: { pause: true } } } });
    await apply(shop, { image: 'v2' });
    const message = 'spec.template.strategy.pause: unknown field, which has no effect';
    expect(conditionOf(shop.application, 'FieldsIgnored').message).toBe(message);
    expect(shop.events).toContain(`UnknownField: ${message}`);
    expect(shop.fleet).toEqual(everywhere('v2 4/4'));
  });

  it("in a Release's generation is named, and is not taken for an abort", async () => {
    const shop = await anUpdate();
    await stepTo(shop, 1);
    shop.editRelease({ metadata: { annotations: { 'shipper.booking.com/release.generation': 'one' } } });
    await wait(shop);
    expect(conditionOf(shop.application, 'ValidHistory').reason).toBe('BrokenReleaseGeneration');
    expect([imageIn(shop), shop.fleet]).toEqual(['v2', everywhere('v1 2/2, v2 2/2')]);
  });

  it('that the server refuses is named, without flickering while it is retried', async () => {
    const shop = await anApplication();
    shop.world.admission = ({ kind }) => {
      if (kind === shipperKinds.release) throw new KubeError(403, 'exceeded quota');
    };
    await apply(shop, { image: 'v2' });
    expect(conditionOf(shop.application, 'ReleaseSynced').message).toMatch(
      /^cannot create Release .*exceeded quota/,
    );
    const writes = writesFrom(shop);
    await wait(shop, 300);
    expect(writes()).toEqual([]);
  });
});
