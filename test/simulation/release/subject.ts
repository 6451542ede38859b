import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { refTo } from '../../../shared/kube/object.ts';
import { conditionOf, isComplete, strategies } from '../../support/releases.ts';
import { sometimes, type Subject } from '../explore.ts';
import { canRun } from '../model/workloads.ts';
import { demand } from '../model/world.ts';
import { refuseCreates } from '../refusals.ts';
import { clustersOf, isOf, Safety } from './safety.ts';
import { installRelease, Shop, type Template } from './shop.ts';
import { EDITS } from './troubles.ts';

const CLUSTERS = ['east', 'west'];
/** What an Application waits for proxies unless it is told otherwise. */
const SETTLE_SECONDS = 5;

interface Setup {
  replicas: number;
  strategy: Exclude<Template['strategy'], object[]>;
  waves?: boolean;
  advance?: 'after' | 'analysis';
  /** The step that v2 has been sent to when the history begins. */
  at: number;
  /** The newest Release is aborted before anything is mended. */
  aborts?: boolean;
  /** The Application's, where it is not to match the proxies' lag. */
  settleSeconds?: string;
}

const cluster = fc.constantFrom(...CLUSTERS);
const often = (arbitrary: fc.Arbitrary<any>, weight: number) => ({ arbitrary, weight });

const actions = fc.oneof(
  often(fc.constantFrom('promote', 'promote', 'abort'), 5),
  often(fc.record({ stepTo: fc.nat(3) }), 3),
  often(
    fc.record({
      apply: fc.record({
        image: fc.constantFrom('v3', 'v1', 'v2', 'broken'),
        chart: fc.constantFrom('shop', 'shop', 'shop', 'shop', 'unfit', 'missing'),
        regions: fc.constantFrom(CLUSTERS, CLUSTERS, CLUSTERS, ['east'], ['west'], ['nowhere']),
      }),
    }),
    4,
  ),
  fc.record({ verdict: fc.constantFrom('Successful', 'Failed', 'Inconclusive') }),
  fc.record({ cluster, isDown: fc.constantFrom(true, true, false) }),
  fc.record({ cluster, losePod: fc.nat(9), unreadyFor: sometimes(fc.constant(30), 2) }),
  fc.record({ cluster, stallPods: fc.constantFrom(20, 200) }),
  fc.record({ cluster, remove: fc.constantFrom('deployment', 'service'), nth: fc.nat(3) }),
  fc.record({
    removeTarget: fc.constantFrom('capacityTarget', 'trafficTarget', 'installationTarget'),
    nth: fc.nat(3),
  }),
  fc.record({ block: fc.constantFrom(true, true, false) }),
  fc.record({ repositoryDown: fc.boolean() }),
  fc.record({
    createsGet: fc.constantFrom(403, 503, 0),
    only: fc.constantFrom(undefined, 'Release', 'CapacityTarget', 'Deployment', 'AnalysisRun'),
  }),
  often(fc.record({ edit: fc.constantFrom(...Object.keys(EDITS)) }), 2),
  fc.constant('mend'),
);

export const releaseSubject: Subject<Setup> = {
  name: 'release',
  install: installRelease,
  setups: fc.record({
    replicas: fc.constantFrom(2, 1, 3, 4),
    strategy: fc.constantFrom('vanguard', 'allIn', 'blueGreen', 'canary'),
    waves: sometimes(fc.constant(true)),
    advance: sometimes(fc.constantFrom('after', 'analysis')),
    at: fc.nat(1),
    aborts: fc.boolean(),
  }),
  actions,
  async begin(world, { replicas, strategy, waves, advance, at, aborts, settleSeconds }) {
    const shop = new Shop(world);
    if (settleSeconds) shop.annotations = { 'towpath.dev/settle-seconds': settleSeconds };
    for (const name of CLUSTERS) shop.addCluster(name);
    shop.apply({ replicas });
    await world.run(60);
    const safety = new Safety(shop, SETTLE_SECONDS);
    world.monitors.push(safety);

    const rule =
      advance === 'after' ? { after: '20s' } : { analysis: { templates: [{ templateName: 'healthy' }] } };
    const rules = Object.fromEntries(strategies[strategy].slice(0, -1).map(({ name }) => [name, rule]));
    shop.addTemplate();
    if (advance) shop.annotate({ 'towpath.dev/advance': JSON.stringify(rules) });
    if (waves) shop.annotate({ 'towpath.dev/waves': '[west]' });
    shop.apply({ image: 'v2', strategy });
    if (at > 0 && strategy !== 'allIn') {
      await world.run(10);
      shop.stepTo(at);
    }
    const undoing: (() => void)[] = [];
    function mend() {
      world.admission = undefined;
      for (const undo of undoing.splice(0).reverse()) undo();
    }
    return {
      act(action) {
        if (action === 'mend') mend();
        else if (action.edit) undoing.push(EDITS[action.edit as keyof typeof EDITS](shop));
        else act(shop, safety, action);
      },
      async finish() {
        if (aborts) await checkAbort(shop);
        mend();
        await finish(shop, safety);
      },
    };
  },
};

const lastStepOf = (release: any): number => release.spec.environment.strategy.steps.length - 1;
const pick = <T>(items: T[], nth: number): T[] => items.slice(nth % items.length).slice(0, 1);

/** The user never asks for an outage: there is always an older Release to go back to. */
function act(shop: Shop, safety: Safety, action: any): void {
  const { newest, world } = shop;
  const canGoBack = shop.releases.slice(0, -1).some(isComplete);
  const member = shop.member(action.cluster);
  if (action === 'promote') shop.stepTo(Math.min(newest.spec.targetStep + 1, lastStepOf(newest)));
  else if (action === 'abort') {
    if (canGoBack) shop.abort();
  } else if ('stepTo' in action) {
    if (canGoBack) shop.stepTo(action.stepTo);
  } else if ('apply' in action) shop.apply(action.apply);
  else if ('createsGet' in action) refuseCreates(world, action.createsGet, action.only);
  else if ('verdict' in action) shop.judge(action.verdict);
  else if ('isDown' in action) member.isDown = action.isDown;
  else if ('stallPods' in action) member.workloads.stall(action.stallPods);
  else if ('block' in action) shop.block(action.block);
  else if ('repositoryDown' in action) shop.repository.isDown = action.repositoryDown;
  else if ('removeTarget' in action) {
    const kind = (shipperKinds as any)[action.removeTarget];
    for (const target of pick(world.store.all(kind), action.nth)) world.store.delete(refTo(kind, target));
  } else if ('remove' in action) {
    const kind = (kinds as any)[action.remove];
    safety.excuse();
    for (const object of pick(member.store.all(kind), action.nth)) member.store.delete(refTo(kind, object));
  } else {
    safety.excuse();
    for (const pod of pick(shop.pods(action.cluster), action.losePod))
      member.workloads.lose(pod, action.unreadyFor);
  }
}

/** Whatever is wrong, an aborted Release loses its pods in each cluster that is up and has the incumbent installed. */
async function checkAbort(shop: Shop): Promise<void> {
  const { world, newest } = shop;
  const incumbent = shop.releases.at(-2);
  const { installationTarget, capacityTarget, trafficTarget } = shipperKinds;
  if (!incumbent || !isComplete(incumbent)) return;
  world.note('abort');
  shop.abort();
  // Longer than a stall of pods and the longest backoff together.
  await world.run(400);
  const isBack = shop.releases.some(({ metadata }) => metadata.name === newest.metadata.name);
  const hasTargets = [installationTarget, capacityTarget, trafficTarget].every((kind) =>
    shop.target(kind, incumbent),
  );
  for (const name of isBack || !hasTargets ? [] : clustersOf(incumbent)) {
    const { isDown, store } = shop.member(name);
    const isInstalled =
      store.all(kinds.service).length > 0 &&
      store.all(kinds.deployment).some((each) => isOf(incumbent, each));
    demand(
      isDown || !isInstalled || !shop.pods(name).some((pod) => isOf(newest, pod)),
      'An abort takes effect',
      () => `${name} has ${shop.in(name)}. Waiting for ${world.lastPlan?.waitingFor}`,
    );
  }
}

/** Mends what is broken, does only what a user must to see a Release through, and then deletes the Application. */
async function finish(shop: Shop, safety: Safety): Promise<void> {
  const { world } = shop;
  const user = async (what: string, command: () => void) => {
    world.note(what);
    command();
    await world.comeToRest();
    safety.check();
  };
  await user('mend the clusters and the repository, and lift the block', () => {
    for (const member of world.members.values()) member.isDown = false;
    shop.repository.isDown = false;
    shop.block(false);
  });
  const { chart, values, clusterRequirements } = shop.application.spec.template;
  if (chart.name !== 'shop' || !canRun(values.image) || clusterRequirements.regions[0].name === 'nowhere') {
    await user('apply a good template', () => shop.apply({ image: 'v4', chart: 'shop', regions: CLUSTERS }));
  }
  const last = lastStepOf(shop.newest);
  if (shop.newest.spec.targetStep !== last) await user('go to the last step', () => shop.stepTo(last));
  checkFinished(shop);

  safety.excuse(Infinity);
  world.isWatchDown = true;
  shop.delete();
  await world.run(10);
  await world.resync();
  await world.run(10);
  for (const [name, { store }] of world.members) {
    const left = [kinds.configMap, kinds.service, kinds.deployment].flatMap((kind) => store.all(kind));
    demand(left.length === 0, 'Deletion clears every cluster', () => `${name} has ${left[0].metadata.name}`);
  }
}

function checkFinished(shop: Shop): void {
  const { template } = shop.application.spec;
  const { image, replicas } = template.values;
  const regions: string[] = template.clusterRequirements.regions.map(({ name }: any) => name);
  const same = (promise: string, seen: unknown, wanted: unknown) =>
    demand(
      isDeepStrictEqual(seen, wanted),
      promise,
      () => `${JSON.stringify(seen)}, not ${JSON.stringify(wanted)}`,
    );

  same('The template is released', shop.newest.spec.environment, template);
  same(
    'One version has every pod and all traffic',
    shop.fleet,
    Object.fromEntries(regions.map((name) => [name, `${image} ${replicas}/${replicas}`])),
  );
  same(
    'Status says so',
    [isComplete(shop.newest), conditionOf(shop.application, 'RollingOut').status],
    [true, 'False'],
  );
  same('No unfinished Release stays', shop.releases.every(isComplete), true);
  for (const name of regions) same('Shared objects follow it', shop.shared(name).data, { [image]: 'on' });
  const names = shop.releases.map(({ metadata }) => metadata.name);
  const deployed = CLUSTERS.flatMap((name) => shop.member(name).store.all(kinds.deployment));
  same(
    'A deleted Release leaves nothing',
    deployed.map(({ metadata }) => metadata.name).filter((name) => !names.includes(name)),
    [],
  );
}
