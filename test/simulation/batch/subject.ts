import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { refTo } from '../../../shared/kube/object.ts';
import { gatewayKinds } from '../../../shared/traffic/routers/gateway-api/objects.ts';
import { aHook, inBatches, INFO, stopBefore } from '../../support/batches.ts';
import { sometimes, type Subject } from '../explore.ts';
import { demand, type World } from '../model/world.ts';
import { refuseCreates } from '../refusals.ts';
import { App, type AppSpec, INGRESS, installBatch, RULES, SETTLE, type Site } from './app.ts';
import { BatchMonitor } from './monitor.ts';
import { Proxy, routedIn } from './proxy.ts';
import { EDITS, spoil } from './troubles.ts';

type Action =
  | { command: string; on: 'rollout' | 'run' }
  | { image: string }
  | { replicas: number }
  | { hooksAnswer: string }
  | { losePod: number }
  | { frozen: boolean }
  | { memberDown: boolean }
  | { createsGet: number; only?: string }
  | { edit: keyof typeof EDITS }
  | 'mend'
  | 'trigger'
  | 'deleteRun';

const { boolean, constant, constantFrom, oneof, record } = fc;

const hookTypes = ['PreCanaryStepHook', 'PostCanaryStepHook', 'PreBatchStepHook', 'PostBatchStepHook'];
const hook = aHook('approval', 'http://hooks.invalid', { hookTypes, failureThreshold: 2 });

const strategies = record({
  batch: constantFrom(
    inBatches(1, stopBefore('60%'), '100%').batch,
    inBatches(stopBefore(1), { replicas: '100%', replicaSlidingWindow: 2 }).batch,
    inBatches('100%').batch,
  ),
  canary: constantFrom(
    undefined,
    { replicas: 1 },
    { replicas: '40%', traffic: { http: { weight: 20 } } },
    { replicas: 1, traffic: { http: { matches: [{ headers: [{ name: 'tester', value: 'yes' }] }] } } },
  ),
  webhooks: sometimes(constant([{ ...hook, clientConfig: { ...hook.clientConfig, periodSeconds: 20 } }]), 2),
});

/** What a run waits for proxies unless it is told otherwise. */
const SETTLE_SECONDS = 10;
const LONGEST_BACKOFF_SECONDS = 130;

/** Its proxies lag by up to `lagSeconds`, which is its settle time unless a test says otherwise. */
export function monitoredApp(
  world: World,
  spec: AppSpec,
  timing = { replicaSetSync: 100, podStart: 1000 },
  lagSeconds = Number(spec.annotations?.[SETTLE] ?? SETTLE_SECONDS),
): App {
  const app = new App(world, spec, timing);
  world.monitors.push(
    new BatchMonitor(app),
    ...app.sites.map((site) => new Proxy(app, site, lagSeconds * 1000)),
  );
  return app;
}

interface Setup {
  spec: AppSpec;
  sync: number;
  updateTo: string;
  /** A cancel is given before anything is mended. */
  cancels: boolean;
}

export const batchSubject: Subject<Setup, Action> = {
  name: 'batch',
  install: installBatch,
  setups: record({
    spec: record({
      strategy: strategies,
      replicas: constantFrom(2, 5),
      spec: record({
        triggerPolicy: constantFrom('Auto', 'Auto', 'Manual'),
        historyLimit: constantFrom(10, 0),
      }),
      second: sometimes(constantFrom<'db' | 'east'>('db', 'east')),
      noWebhook: sometimes(constant(true)),
      ingress: sometimes(constant(true)),
    }),
    sync: constantFrom(5, 100, 2000),
    updateTo: constantFrom('v2', 'v2', 'broken'),
    cancels: boolean(),
  }),
  actions: oneof(
    {
      weight: 3,
      arbitrary: record({
        command: constantFrom(
          'continue',
          'continue',
          'pause',
          'retry',
          'skip',
          'force-skip-current-batch',
          'cancel',
        ),
        on: constantFrom<'rollout' | 'run'>('rollout', 'run'),
      }),
    },
    record({ image: constantFrom('v1', 'v2', 'v3', 'broken') }),
    constantFrom<Action>('trigger', 'trigger', 'deleteRun', { replicas: 1 }, { replicas: 6 }),
    oneof(record({ hooksAnswer: constantFrom('Error', 'Processing', 'OK') }), record({ losePod: fc.nat(6) })),
    oneof(record({ frozen: boolean() }), record({ memberDown: boolean() })),
    oneof(
      record({
        createsGet: constantFrom(403, 503, 0),
        only: constantFrom(undefined, 'StatefulSet', 'Service', 'Ingress'),
      }),
      constant<Action>('mend'),
    ),
    {
      weight: 2,
      arbitrary: record({ edit: constantFrom(...(Object.keys(EDITS) as (keyof typeof EDITS)[])) }),
    },
  ),
  async begin(world, { spec, sync, updateTo, cancels }) {
    const app = monitoredApp(world, spec, { replicaSetSync: sync, podStart: 2000 }, SETTLE_SECONDS);
    await world.run(60);
    app.setImage(updateTo);
    if (isManual(app)) app.trigger();
    const undoing: (() => void)[] = [];
    return {
      act: (action) => act(app, action, undoing),
      async finish() {
        if (cancels) await checkCancel(app);
        const mends: Action[] = ['mend', { hooksAnswer: 'OK' }, { frozen: false }, { memberDown: false }];
        for (const mend of mends) act(app, mend, undoing);
        await finish(app);
      },
    };
  },
};

const isManual = (app: App) => app.rollout.spec.triggerPolicy === 'Manual';

function act(app: App, action: Action, undoing: (() => void)[]): void {
  const { store, members } = app.world;
  if (action === 'trigger') app.trigger();
  else if (action === 'mend') {
    app.world.admission = undefined;
    for (const undo of undoing.splice(0).reverse()) undo();
  } else if (action === 'deleteRun')
    app.runs.slice(-1).forEach((run) => store.delete(refTo(kusionKinds.run, run)));
  else if ('command' in action) app.command(action.command, action.on);
  else if ('edit' in action) undoing.push(spoil(app, action.edit));
  else if ('createsGet' in action) refuseCreates(app.world, action.createsGet, action.only);
  else if ('image' in action) app.setImage(action.image);
  else if ('replicas' in action) app.scale(action.replicas);
  else if ('hooksAnswer' in action) app.hooks.answer = () => ({ code: action.hooksAnswer });
  else if ('frozen' in action) app.freeze(action.frozen);
  else if ('memberDown' in action) members.forEach((member) => (member.isDown = action.memberDown));
  else {
    app.shake();
    for (const pod of store.all(kinds.pod).splice(action.losePod, 1)) store.delete(refTo(kinds.pod, pod));
  }
}

/** Whatever is wrong, a cancel takes the canary's traffic at once and its pods soon after, in each cluster that is up. */
async function checkCancel(app: App): Promise<void> {
  const { world } = app;
  await world.run(LONGEST_BACKOFF_SECONDS);
  const uid = app.activeRun?.metadata.uid;
  if (!uid) return;
  world.note('cancel');
  app.command('cancel', 'run');
  const up = app.sites.filter(({ cluster }) => !world.members.get(cluster!)?.isDown);
  // A canary that alone has pods keeps its traffic.
  const free = up.filter(
    (site) => site.sets.readyBehind('web-stable').length > 0 || !routedIn(site).includes('web-canary'),
  );
  const isOwn = ({ metadata }: any) => metadata.labels?.['towpath.dev/run'] === uid;
  const isOver = () => app.activeRun?.metadata.uid !== uid;
  const check = (holds: boolean, fault: string) =>
    demand(holds, 'A cancel takes effect', () => `${fault}. Waiting for ${world.lastPlan?.waitingFor}`);

  await world.run(SETTLE_SECONDS / 2);
  check(!free.some((site) => routedIn(site).includes('web-canary')), 'the canary has traffic');
  await world.run(LONGEST_BACKOFF_SECONDS);
  check(!free.some(({ store }) => store.all(kinds.statefulSet).some(isOwn)), 'the canary has pods');
  // Routes stay in the stable lane while their own Service leads nowhere.
  const canRejoin = (site: Site) =>
    !routedIn(site).includes('web-stable') || site.sets.readyBehind('web').length > 0;
  if (free.length === app.sites.length && free.every(canRejoin)) check(isOver(), 'the run has not ended');
}

/** A good version then goes through, given only the commands that the status asks for. */
async function finish(app: App): Promise<void> {
  const { world } = app;
  await world.run(LONGEST_BACKOFF_SECONDS);
  world.note('apply a good image');
  app.setImage('v9');
  const isDone = () => !app.activeRun && /^(v9,? ?)+$/.test(app.images);
  for (let round = 0; round < 12 && !isDone(); round++) {
    await world.run(120);
    const { phase, error } = app.activeRun?.status ?? {};
    if (error) app.command('retry');
    else if (phase === 'Paused') app.command('continue');
    else if (!app.activeRun && !isDone() && isManual(app)) app.trigger();
  }
  await world.comeToRest();
  demand(
    isDone(),
    'A good version goes through',
    () => `${app.images}. Waiting for ${world.lastPlan?.waitingFor}`,
  );

  const count = (pattern: RegExp) => app.events.filter(({ reason }) => pattern.test(reason)).length;
  const { commands, triggers } = app.given;
  demand(
    count(/^Command/) === commands,
    'No command is lost',
    () => `${count(/^Command/)} answers to ${commands}`,
  );
  const answers = count(/^(SucceedCreate|TriggerRefused)$/);
  demand(
    !isManual(app) || answers === triggers,
    'A trigger makes one run',
    () => `${answers} answers to ${triggers}`,
  );

  const left = app.workloads.flatMap(({ store }) => [
    ...[kinds.statefulSet, kinds.service, kinds.pod]
      .flatMap((kind) => store.all(kind))
      .filter(({ metadata }) => metadata.labels?.['towpath.dev/run'] || metadata.annotations?.[INFO]),
    ...store.all(gatewayKinds.http).filter(({ spec }) => !isDeepStrictEqual(spec.rules, RULES)),
    ...store.all(kinds.ingress).filter(({ spec }) => !isDeepStrictEqual(spec, INGRESS)),
    ...app.runs.filter(
      ({ metadata }) => metadata.finalizers?.length || /seen-since|footprint/.test(JSON.stringify(metadata)),
    ),
  ]);
  demand(left.length === 0, 'At rest, nothing is left behind', () => JSON.stringify(left[0]));
}
