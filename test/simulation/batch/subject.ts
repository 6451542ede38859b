import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { refTo } from '../../../shared/kube/object.ts';
import { gatewayKinds } from '../../../shared/traffic/routers/gateway-api/objects.ts';
import { aHook, inBatches, INFO, stopBefore } from '../../support/batches.ts';
import { sometimes, type Subject } from '../explore.ts';
import { demand, type World } from '../model/world.ts';
import { App, type AppSpec, installBatch, RULES } from './app.ts';
import { BatchMonitor } from './monitor.ts';

type Action =
  | { command: string; on: 'rollout' | 'run' }
  | { image: string }
  | { replicas: number }
  | { hooksAnswer: string }
  | { losePod: number }
  | { frozen: boolean }
  | { memberDown: boolean }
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
    undefined,
    { replicas: 1 },
    { replicas: '40%', traffic: { http: { weight: 20 } } },
    { replicas: 1, traffic: { http: { matches: [{ headers: [{ name: 'tester', value: 'yes' }] }] } } },
  ),
  webhooks: sometimes(constant([{ ...hook, clientConfig: { ...hook.clientConfig, periodSeconds: 20 } }]), 2),
});

export function monitoredApp(
  world: World,
  spec: AppSpec,
  timing = { replicaSetSync: 100, podStart: 1000 },
): App {
  const app = new App(world, spec, timing);
  world.monitors.push(new BatchMonitor(app));
  return app;
}

export const batchSubject: Subject<{ spec: AppSpec; sync: number; updateTo: string }, Action> = {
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
    }),
    sync: constantFrom(5, 100, 2000),
    updateTo: constantFrom('v2', 'v2', 'broken'),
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
  ),
  async begin(world, { spec, sync, updateTo }) {
    const app = monitoredApp(world, spec, { replicaSetSync: sync, podStart: 2000 });
    await world.run(60);
    app.setImage(updateTo);
    if (isManual(app)) app.trigger();
    return { act: (action) => act(app, action), finish: () => finish(app) };
  },
};

const isManual = (app: App) => app.rollout.spec.triggerPolicy === 'Manual';

function act(app: App, action: Action): void {
  const { store, members } = app.world;
  if (action === 'trigger') app.trigger();
  else if (action === 'deleteRun')
    app.runs.slice(-1).forEach((run) => store.delete(refTo(kusionKinds.run, run)));
  else if ('command' in action) app.command(action.command, action.on);
  else if ('image' in action) app.setImage(action.image);
  else if ('replicas' in action) app.scale(action.replicas);
  else if ('hooksAnswer' in action) app.hooks.answer = () => ({ code: action.hooksAnswer });
  else if ('frozen' in action) app.freeze(action.frozen);
  else if ('memberDown' in action) members.forEach((member) => (member.isDown = action.memberDown));
  else
    store
      .all(kinds.pod)
      .splice(action.losePod, 1)
      .forEach((pod) => store.delete(refTo(kinds.pod, pod)));
}

/** A good version then goes through, given only the commands that the status asks for. */
async function finish(app: App): Promise<void> {
  const { world } = app;
  for (const mend of [{ hooksAnswer: 'OK' }, { frozen: false }, { memberDown: false }]) act(app, mend);
  // Longer than the longest backoff.
  await world.run(130);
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
    ...app.runs.filter(({ metadata }) => metadata.finalizers?.length),
  ]);
  demand(left.length === 0, 'At rest, nothing is left behind', () => JSON.stringify(left[0]));
}
