import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'yaml';
import { type LocalCluster, startCluster } from '../../infra/local/cluster/index.ts';
import { startSandbox } from '../../infra/local/sandbox.ts';
import { installCrds } from '../../shared/install/crds.ts';
import { serve } from '../support/http-server.ts';
import { installSetup, subscribing } from '../support/notifications.ts';
import { canaryRollout } from '../support/rollouts.ts';
import { Harness } from '../support/sandbox.ts';
import { templateCases, templateData } from '../support/template-cases.ts';
import { argoCrds, pathOf, startArgo } from './argo.ts';

const outside = await serve(({ url }) => (url === '/teams' ? 1 : { ok: true, channel: 'C1', ts: '1.1' }));
afterAll(outside.stop);

const folder = join(pathOf('ARGO_CHECKOUT'), 'manifests/notifications');
const stock = readdirSync(folder)
  .filter((name) => name.startsWith('on-'))
  .flatMap((name) => Object.entries(parse(readFileSync(join(folder, name), 'utf8')).data));
const stockTriggers = stock.flatMap(([key]) => /^trigger\.(.*)/.exec(key)?.[1] ?? []);

const keys = {
  ...Object.fromEntries(stock),
  'service.slack': { token: '$token', apiURL: `${outside.url}/slack/` },
  'service.teams': { recipientUrls: { ops: `${outside.url}/teams` } },
  'service.webhook.hook': {
    url: `${outside.url}/hook`,
    headers: [{ name: 'Authorization', value: 'Bearer $token' }],
  },
  ...Object.fromEntries(
    templateCases.map(([body], index) => [
      `template.case${index}`,
      { webhook: { hook: { method: 'POST', path: `/case/${index}`, body } } },
    ]),
  ),
  'trigger.on-cases': templateCases.map((_, index) => ({
    when: 'rollout.status.phase == "Healthy"',
    oncePer: 'rollout.metadata.name',
    send: [`case${index}`],
  })),
  'trigger.on-degraded': [
    { when: 'rollout.status.phase == "Degraded"', oncePer: 'rollout.status.currentPodHash', send: ['why'] },
  ],
  'template.why': {
    message:
      '{{.rollout.metadata.name}} to {{.recipient}} by {{.serviceType}}: {{range .analysisRuns}}{{.status.phase}}{{end}}',
    teams: { title: 'Degraded', facts: '[{"name": "Team", "value": "{{.rollout.metadata.labels.team}}"}]' },
  },
};

/** A release that is promoted, and one whose analysis fails. Gives what the services were sent. */
async function tell(cluster: LocalCluster) {
  outside.requests.length = 0;
  const t = Object.assign(new Harness(), { sandbox: cluster, namespace: 'default' });
  const { metadata, spec } = templateData.rollout;
  const rollout: any = canaryRollout('web', {
    image: spec.template.spec.containers[0]!.image,
    replicas: 2,
    steps: spec.strategy.canary.steps,
  });
  rollout.spec.template.spec.containers[0].name = 'web';
  const wanted = {
    ...Object.fromEntries(stockTriggers.map((each) => [`${each}.slack`, 'ops'])),
    'on-cases.hook': '',
    'on-degraded.teams': 'ops',
  };
  rollout.metadata = { ...metadata, annotations: { ...metadata.annotations, ...subscribing(wanted) } };
  const count = (text: string) =>
    outside.requests.filter(({ url, body }) =>
      `${url} ${decodeURIComponent(body.replace(/%(?![\dA-F]{2})/g, '').replaceAll('+', ' '))}`.includes(
        text,
      ),
    ).length;

  await t.apply(rollout);
  await t.until('every case is rendered', () => count('/hook/case') >= templateCases.length);
  await t.argo.setImage('web', 'web:v2');
  await t.untilRollout('web', { phase: 'Paused' });
  await t.argo.promote('web');
  await t.untilRollout('web', { phase: 'Healthy' });

  const job = {
    backoffLimit: 0,
    template: { spec: { restartPolicy: 'Never', containers: [{ name: 'check', image: 'check:failing' }] } },
  };
  await t.apply({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'AnalysisTemplate',
    metadata: { name: 'check' },
    spec: { metrics: [{ name: 'check', provider: { job: { spec: job } } }] },
  });
  rollout.spec.template.spec.containers[0].image = 'web:v3';
  rollout.spec.strategy.canary.steps = [{ analysis: { templates: [{ templateName: 'check' }] } }];
  await t.apply(rollout);
  await t.until(
    'the abort is told',
    () => count('/teams') > 0 && count('has been aborted') > 0 && count('analysis run failed') > 0,
  );
  return outside.requests.map(described);
}

/** Argo sends Slack a form, with empty fields of its own. */
function described({ url, body, headers }) {
  if (url.startsWith('/hook')) return `${url} ${headers.authorization} ${body}`;
  if (url === '/teams')
    return ['title', 'text', 'sections'].map((field) => JSON.stringify(JSON.parse(body)[field])).join(' ');
  const form = Object.fromEntries(new URLSearchParams(body));
  const { channel, text, attachments } = body.startsWith('{')
    ? JSON.parse(body)
    : { ...form, attachments: JSON.parse(form.attachments!) };
  const [{ title, color, fields }] = attachments;
  // The count of updated pods at each scaling depends on timing.
  const stated = fields
    .filter((field) => field.title !== 'Updated replicas')
    .map((field) => `${field.title}=${field.value}`);
  return [channel, text, title, color, ...stated].join(' | ');
}

it("sends what Argo's controller sends, from the same setup", async () => {
  const secrets = { token: 'xoxb-1' };
  const cluster = await startCluster({ prepare: (kube) => installCrds(kube, argoCrds()) });
  await installSetup(cluster.kube, keys, { secrets });
  const argo = await startArgo(cluster, { log: join(dirname(cluster.kubeconfig), 'argo.log') });
  const theirs = await tell(cluster).finally(() => argo.stop().then(() => cluster.stop()));

  const sandbox = await startSandbox({ crds: argoCrds(), outbound: { allow: ['127.0.0.1'] } });
  await installSetup(sandbox.kube, keys, { secrets });
  const ours = await tell(sandbox).finally(() => sandbox.stop());

  // Argo repeats a message when it has planned from a stale cache.
  const distinct = (messages: string[]) => [...new Set(messages)].sort();
  expect(distinct(ours)).toEqual(distinct(theirs));
  expect(distinct(ours).length).toBeGreaterThan(templateCases.length + stockTriggers.length);
});
