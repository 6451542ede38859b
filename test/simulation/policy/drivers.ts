// One release in each API, behind the same few verbs. Each goes to a share of at most 50%, waits, and then goes to 100%.
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { numaflowKinds, numaplaneKinds } from '../../../shared/api/numaplane/kinds.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { inBatches, stopBefore } from '../../support/batches.ts';
import { isComplete, step } from '../../support/releases.ts';
import { App as BatchApp, installBatch } from '../batch/app.ts';
import { install as installBuffers, NAMESPACE as STREAMS, populate } from '../isbservice/subject.ts';
import { User } from '../isbservice/user.ts';
import { imageOf } from '../model/workloads.ts';
import { type Installed, World } from '../model/world.ts';
import { installRelease, Shop } from '../release/shop.ts';
import { pause, weight } from '../rollout/manifests.ts';
import { installRollout, monitoredApp } from '../rollout/subject.ts';
import { Office } from './office.ts';

export interface Driver {
  /** The release, as it is stored. */
  readonly object: any;
  apply(image: string): void;
  /** The percentage that this image has been given, read from what runs it. */
  shareOf(image: string): number;
  /** Does nothing unless it waits for that. */
  promote(): void;
  /** Goes back to v1. */
  abort(): void;
  /** Absent where a new size is a new version. */
  size?: { set(pods: number): void; get(): number };
}

export interface Api {
  name: string;
  namespace: string;
  /** As the command names the release. */
  title: string;
  /** The share at which it first waits. */
  first: number;
  /** Enough for it to get there, and too little for it to go on by itself. */
  seconds: number;
  install(world: World): Installed[];
  drive(world: World): Driver;
}

export const TIMING = { seed: 1, watch: 20, replicaSetSync: 20, podStart: 200 };

const rollout: Api = {
  name: 'rollout',
  namespace: 'shop',
  title: 'rollout.argoproj.io/web',
  first: 25,
  seconds: 10,
  install: () => installRollout({}),
  drive(world) {
    const app = monitoredApp(world, {
      strategy: { canary: { steps: [weight(25), pause()] } },
      settleSeconds: 0.25,
    });
    return {
      get object() {
        return world.store.all(argoKinds.rollout)[0];
      },
      apply: (image) => app.setImage(image),
      shareOf: (image) => (100 * (app.sizes[image] ?? 0)) / app.rollout.spec.replicas,
      promote: () => app.status.pauseConditions && app.promote(),
      abort: () => app.abort(),
      size: { set: (replicas) => app.edit({ replicas }), get: () => app.pods().length },
    };
  },
};

const release: Api = {
  name: 'release',
  namespace: 'shop',
  title: 'application/shop',
  first: 50,
  seconds: 20,
  install: installRelease,
  drive(world) {
    const shop = new Shop(world);
    shop.annotations = { 'towpath.dev/settle-seconds': '1' };
    shop.addCluster('east');
    shop.apply({ regions: ['east'] });
    return {
      get object() {
        return shop.application;
      },
      apply: (image) =>
        shop.apply({
          image,
          ...(image === 'v1'
            ? { strategy: 'allIn' }
            : { strategy: [step('half', [50, 50]), step('all', [0, 100])] }),
        }),
      shareOf(image) {
        const own = shop.releases.findLast(({ spec }) => spec.environment.values.image === image);
        return (own && shop.target(shipperKinds.capacityTarget, own)?.spec.clusters[0]?.percent) ?? 0;
      },
      promote: () =>
        !isComplete(shop.newest) &&
        shop.newest.status?.achievedStep &&
        shop.stepTo(shop.newest.spec.environment.strategy.steps.length - 1),
      abort: () => shop.abort(),
    };
  },
};

const batch: Api = {
  name: 'batch',
  namespace: 'shop',
  title: 'rollout.rollout.kusionstack.io/web',
  first: 40,
  seconds: 20,
  install: installBatch,
  drive(world) {
    const app = new BatchApp(world, { strategy: inBatches('40%', stopBefore('100%')) }, TIMING);
    return {
      get object() {
        return app.rollout;
      },
      apply: (image) => app.setImage(image),
      shareOf(image) {
        const set = app.get(kinds.statefulSet);
        const { replicas, updateStrategy } = set.spec;
        const released = Math.max(replicas - (updateStrategy?.rollingUpdate?.partition ?? 0), 0);
        const running = app.images.split(' ').filter((each) => each === image).length;
        return (100 * Math.max(imageOf(set) === image ? released : 0, running)) / replicas;
      },
      promote: () => app.activeRun?.status?.phase === 'Paused' && app.command('continue'),
      abort() {
        app.command('cancel');
        world.clock.after(2000, () => app.setImage('v1'));
        world.clock.after(12_000, () => this.promote());
      },
      size: { set: (pods) => app.scale(pods), get: () => app.images.split(' ').length },
    };
  },
};

const isbservice: Api = {
  name: 'isbservice',
  namespace: STREAMS,
  title: 'pipelinerollout/orders',
  first: 50,
  seconds: 60,
  install: installBuffers,
  drive(world) {
    populate(world, 50);
    const user = new User(world);
    user.act({ strategy: 'progressive' });
    user.act({ service: {} });
    // Its assessment would take a day, so a trial waits to be forced.
    user.act({ pipeline: 'orders', edit: { image: 'v1', schedule: '86400,90000,20,10' } });
    const stateOf = ({ metadata }: any) => metadata.labels['numaplane.numaproj.io/upgrade-state'];
    const pipelines = () => world.store.all(numaflowKinds.pipeline);
    return {
      get object() {
        return world.store.all(numaplaneKinds.pipelineRollout)[0];
      },
      apply: (image) => user.act({ pipeline: 'orders', edit: { image } }),
      shareOf: (image) =>
        Math.max(
          0,
          ...pipelines()
            .filter(({ spec }) => spec.vertices[1].udf.container.image === image)
            .map((each) => ({ trial: 50, promoted: 100 })[stateOf(each)] ?? 0),
        ),
      promote: () => user.act({ forcePromote: 'orders' }),
      abort() {
        this.apply('v1');
      },
      size: {
        set: (pods) => user.act({ pipeline: 'orders', edit: { pods } }),
        get: () => pipelines().find((each) => stateOf(each) === 'promoted').spec.vertices[1].scale?.min,
      },
    };
  },
};

export const APIS = [rollout, release, batch, isbservice];

/** The release with v1 deployed. */
export async function deployed(api: Api, world = new World(TIMING, (each) => api.install(each))) {
  const office = new Office(world, api.namespace);
  const driver = api.drive(world);
  await world.run(120);
  const wait = (seconds = api.seconds) => world.run(seconds);
  /** Returns the share that the image then has. */
  const release = async (image: string) => (driver.apply(image), await wait(), driver.shareOf(image));
  const promote = async (image: string) => (driver.promote(), await wait(), driver.shareOf(image));
  return { world, office, driver, wait, release, promote };
}
