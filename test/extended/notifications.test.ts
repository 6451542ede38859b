import { EventEmitter } from 'node:events';
import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import type { RunnerEvents } from '../../infra/local/events.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { type Call, Wires } from '../chaos/wires.ts';
import { serve } from '../support/http-server.ts';
import { installSetup, subscribing } from '../support/notifications.ts';
import { runCommand } from '../support/operator.ts';
import { canaryRollout } from '../support/rollouts.ts';
import { useSandbox } from '../support/sandbox.ts';

let isSilent = false;
const outside = await serve((_, response) =>
  isSilent ? response : { ok: true, channel: 'C1', ts: `1.${outside.requests.length}` },
);
const wires = new Wires();
const events: RunnerEvents = new EventEmitter();
const published: any[] = [];
events.on('published', ({ detail }) => published.push(detail));
const origins = ['https://slack.com', 'https://events.pagerduty.com', 'https://audit.example.com'];
const t = useSandbox({
  events,
  controllers: ['rollout'],
  selfServiceNotifications: true,
  reconcilerTimeoutSeconds: 10,
  relayCluster: wires.relayCluster,
  outbound: {
    allow: ['127.0.0.1'],
    overrides: Object.fromEntries(origins.map((origin) => [origin, outside.url])),
  },
});

const [secret, configMap, example] = parseAllDocuments(
  readFileSync('examples/notifications/subscriptions.yaml', 'utf8'),
).map((each) => each.toJS());
beforeAll(() => installSetup(t.kube, configMap.data, { secrets: secret.stringData }));
beforeEach(() => {
  [outside.requests.length, isSilent] = [0, false];
});
afterAll(() => outside.stop().then(() => wires.close()));

const heard = (path: string) =>
  outside.requests.filter(({ url }) => url === path).map(({ body }) => JSON.parse(body));
const untilHeard = (path: string, count: number) =>
  t.until(`${path} has had ${count}`, () => heard(path).length >= count && heard(path), {
    timeoutMs: 60_000,
  });
const towpath = (line: string) =>
  runCommand(`${line} -o json -n ${t.namespace} --kubeconfig ${t.sandbox.kubeconfig}`);

async function reachPause() {
  await t.apply(example);
  await t.untilRollout('shop', { phase: 'Healthy' });
  await t.argo.setImage('shop', 'shop:v2');
  await t.untilRollout('shop', { phase: 'Paused' });
}

it('never invokes the notifier for a release with no subscriber', async () => {
  await t.apply(canaryRollout('quiet', { replicas: 1 }));
  await t.until('it is promoted', () => published.some(({ object }) => object.name === 'quiet'));
  await t.until('the reconcile has ended', () => t.runner.running('rollout') === 0);
  expect(await t.runner.notifier().queue.inspect()).toMatchObject({ ready: [], inflight: [] });
  expect(t.runner.invocations().notifier).toBe(0);
});

it("sends the example's messages once each, and says beforehand what they would be", async () => {
  await reachPause();
  const preview = (await towpath('notify --dry-run shop --trigger on-rollout-aborted')).json.messages;
  expect(preview).toMatchObject([
    {
      service: 'slack',
      content: { channel: 'shop-releases', message: { text: '*shop* (shop:v2): Paused' } },
    },
  ]);
  const { findings } = (await towpath('check')).json.objects[0];
  expect(findings.map(({ level }) => level)).toEqual(Array(7).fill('ok'));

  await t.argo.abort('shop');
  expect(await untilHeard('/api/chat.postMessage', 3)).toEqual([
    {
      channel: 'shop-releases',
      text: expect.stringMatching(/^\*shop\* \(shop:v1\): Revision 1 .* is now stable/),
    },
    { channel: 'shop-releases', text: '*shop* (shop:v2): Paused for CanaryPauseStep' },
    {
      channel: 'shop-releases',
      text: '*shop* (shop:v2): Rollout aborted update to revision 2',
      thread_ts: expect.any(String),
    },
  ]);
  const told = { images: ['shop:v2'], step: '2/2', cause: 'by hand', labels: { team: 'shop' } };
  expect(await untilHeard('/releases', 3)).toMatchObject([
    { trigger: 'on-release-promoted' },
    { trigger: 'on-release-started', release: { images: ['shop:v2'] } },
    { trigger: 'on-release-aborted', release: told },
  ]);
  expect(published.filter(({ transition }) => transition === 'aborted')).toMatchObject([{ release: told }]);
});

it('tells of an abort whose invocation died just after the write', async () => {
  await reachPause();
  const trap = {
    catches: ({ from, body }: Call) => from === 'rollout' && body.includes('abortedAt'),
    async answer(call: Call) {
      wires.traps.delete(trap);
      const reply = await call.forward();
      await t.runner.kill('rollout');
      return reply;
    },
  };
  wires.traps.add(trap);
  await t.argo.abort('shop');

  expect((await untilHeard('/releases', 3))[2]).toMatchObject({ trigger: 'on-release-aborted' });
  expect(wires.traps.size).toBe(0);
  const aborts = () =>
    published.filter(
      ({ object, transition }) => object.namespace === t.namespace && transition === 'aborted',
    );
  expect(await t.until('the bus has it', () => aborts().length > 0 && aborts())).toHaveLength(1);
  expect(await t.list(kinds.event)).toContainEqual(expect.objectContaining({ reason: 'RolloutAborted' }));
});

it("uses a namespace's own setup, pages for a stuck release, and warns of a service that is not served", async () => {
  const own = { 'service.webhook.own': { url: `${outside.url}/$path` }, 'service.opsgenie': {} };
  await installSetup(t.kube, own, { namespace: t.namespace, secrets: { path: 'own' } });
  const rollout: any = canaryRollout('web', { image: 'web:unready', replicas: 1 });
  rollout.spec.progressDeadlineSeconds = 1;
  rollout.metadata.annotations = subscribing({
    'on-release-stuck.own': '',
    'on-release-stuck.pagerdutyv2': 'shop',
    'on-release-stuck.opsgenie': 'a',
  });
  await t.apply(rollout);

  expect(await untilHeard('/own', 1)).toMatchObject([{ trigger: 'on-release-stuck' }]);
  expect(await untilHeard('/v2/enqueue', 1)).toMatchObject([
    { routing_key: 'replace-me', payload: { severity: 'error' } },
  ]);
  const warning = await t.until('there is a Warning', async () =>
    (await t.list(kinds.event)).find(({ reason }) => reason === 'NotificationFailed'),
  );
  expect(warning).toMatchObject({
    type: 'Warning',
    message: expect.stringContaining('opsgenie is not served'),
  });
});

it('finishes a release while no service answers', async () => {
  isSilent = true;
  await reachPause();
  await t.argo.promote('shop');
  await t.untilRollout('shop', { phase: 'Healthy' });
  await untilHeard('/releases', 1);
  expect(new Set(heard('/releases').map(({ id }) => id)).size).toBe(1);
  expect((await t.get(argoKinds.rollout, 'shop')).status.currentStepIndex).toBe(2);
});
