import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { argoAnnotations, argoLabels } from '../../shared/api/argo/names.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { KEEP_ACTIVE } from '../../shared/runtime/message.ts';
import { canaryRollout, QUICK_SETTLING } from '../support/rollouts.ts';
import { useSandbox } from '../support/sandbox.ts';

// What is not happening costs nothing, and what was missed is still found.

const t = useSandbox();
const CONTROLLERS = ['rollout', 'service', 'analysis', 'experiment'];

async function resync(): Promise<{ sent: number; resting: number }> {
  const before = t.logs.length;
  expect(await t.runner.fire('resync', { event: { spreadSeconds: 0 } })).toMatchObject({ ok: true });
  const line = await t.until('resync has reported', () =>
    t.logs.slice(before).find(({ message }) => message === 'resynced'),
  );
  const lanes = CONTROLLERS.map((name) => t.runner.controller(name).resync.queue);
  await t.until('its keys have been taken', async () =>
    (await Promise.all(lanes.map((queue) => queue.inspect()))).every(
      ({ ready, inflight }) => ready.length + inflight.length === 0,
    ),
  );
  return line.fields as any;
}

const untilFree = () => t.until('a resync sends no key', async () => (await resync()).sent === 0);

async function deploy() {
  const service = (name: string) => ({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name },
    spec: { selector: { app: 'web' }, ports: [{ port: 80 }] },
  });
  const job = {
    spec: {
      template: { spec: { restartPolicy: 'Never', containers: [{ name: 'check', image: 'check:v1' }] } },
    },
  };
  const template = {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'AnalysisTemplate',
    metadata: { name: 'check' },
    spec: { metrics: [{ name: 'check', provider: { job } }] },
  };
  const steps = [
    { analysis: { templates: [{ templateName: 'check' }] } },
    {
      experiment: {
        duration: '1s',
        scaleDownDelaySeconds: 0,
        templates: [{ name: 'trial', specRef: 'canary' }],
      },
    },
  ];
  const rollout: any = canaryRollout('web', { replicas: 1, steps });
  rollout.metadata.annotations = QUICK_SETTLING;
  rollout.spec.strategy.canary.stableService = 'front';
  await t.apply(service('front'), service('back'), template, rollout);
  await t.untilRollout('web', { phase: 'Healthy' });
  await t.argo.setImage('web', 'shop:v2');
  const { status } = await t.untilRollout('web', { phase: 'Healthy', currentStepIndex: steps.length });
  await t.until(
    'the Experiment has no pods',
    async () => (await t.list(argoKinds.experiment))[0].status.templateStatuses[0].replicas === 0,
  );
  await untilFree();
  return status.stableRS;
}

it('a Rollout at rest, with a finished run and Experiment, costs no reconcile at a resync or a handover', async () => {
  await deploy();
  expect([await t.list(argoKinds.analysisRun), await t.list(argoKinds.experiment)]).toMatchObject([
    [{}],
    [{}],
  ]);

  // A new run goes through whatever came after the last checkpoint again.
  let checkpoints = 0;
  t.runner.events.on('metric', ({ name }) => name === 'Heartbeat' && checkpoints++);
  await t.until('a checkpoint has been begun and saved', () => checkpoints >= 2);
  const keys: any[] = [];
  t.runner.events.on(
    'invoked',
    ({ event }: any) => event.Records && keys.push(JSON.parse(event.Records[0].body)),
  );

  const start = Date.now();
  void t.runner.fire('watcher');
  await t.until('the older watcher has stepped down', () =>
    t.logs.some(({ message }) => message === 'superseded'),
  );
  expect(await resync()).toMatchObject({ sent: 0, resting: 1 });

  const requests = (await t.sandbox.requests()).filter(
    (each) => Date.parse(each.requestReceivedTimestamp) >= start,
  );
  const ofWatcher = requests.filter(
    ({ user, verb }) => user.username === 'towpath:watcher' && verb === 'list',
  );
  expect(ofWatcher.map(({ objectRef }) => objectRef!.resource).sort()).toEqual([
    'analysisruns',
    'experiments',
    'rollouts',
  ]);
  // The release has left some timers behind.
  expect(keys.filter(({ dueAt }) => !dueAt)).toEqual([]);
});

it('resync finds a change that nothing was watching, and a Service that was left held', async () => {
  const stable = await deploy();
  await t.runner.controller('rollout').mapping.pause();
  await t.runner.controller('service').mapping.pause();
  try {
    await t.patch(kinds.replicaSet, `web-${stable}`, { spec: { replicas: 3 } });
    await t.patch(kinds.service, 'back', {
      metadata: { annotations: { [argoAnnotations.managedBy]: 'web' } },
      spec: { selector: { [argoLabels.podHash]: stable } },
    });

    expect(await resync()).toMatchObject({ sent: 2, resting: 0 });
    expect((await t.get(kinds.replicaSet, `web-${stable}`)).spec.replicas).toBe(1);
    expect((await t.get(kinds.service, 'back')).spec.selector).toEqual({ app: 'web' });
  } finally {
    for (const name of CONTROLLERS) t.runner.controller(name).mapping.resume();
  }
});

it('resync keeps every controller active when asked, and goes on though it may not reach the notifier', async () => {
  t.allowDenials(/resync .*notifierqueue/);
  const woken = new Set();
  t.runner.events.on('finished', ({ function: name, event, outcome }: any) => {
    if (event.Records?.[0].body === KEEP_ACTIVE && outcome.value.batchItemFailures.length === 0)
      woken.add(name);
  });
  expect(await t.runner.fire('resync', { event: { keepActive: true } })).toMatchObject({ ok: true });
  await t.until('each has taken its message', () => CONTROLLERS.every((name) => woken.has(name)));
});
