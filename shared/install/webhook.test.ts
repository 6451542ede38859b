import { catalog } from '../catalog/index.ts';
import { COMMAND, contentsOf } from './installation.ts';
import { webhookRegistration } from './webhook.ts';

const webhookFor = (scope = {}) =>
  (webhookRegistration(catalog, scope, { url: 'https://example.test/path' }).object as any).webhooks[0];

it('fails open, soon', () => {
  expect(webhookFor()).toMatchObject({ failurePolicy: 'Ignore', timeoutSeconds: 2 });
});

it('is limited to the namespaces in scope, and the one whose blocks apply everywhere', () => {
  expect(webhookFor({ namespaces: ['shop'] }).namespaceSelector.matchExpressions).toEqual([
    { key: 'kubernetes.io/metadata.name', operator: 'In', values: ['shop', 'rollout-blocks-global'] },
  ]);
});

it('has a condition on every busy kind that a controller watches', () => {
  const { rules, matchConditions } = webhookFor();
  const busy = rules
    .map(({ resources }) => resources[0])
    .filter((plural) => ['replicasets', 'services', 'jobs', 'pods'].includes(plural));

  expect(busy).not.toEqual([]);
  expect(matchConditions.map(({ name }) => name.split('.')[0])).toEqual(expect.arrayContaining(busy));
});

it('holds only labelled workloads in scope, and fails closed', () => {
  const installation = {
    controllers: ['batch'],
    scope: { namespaces: ['shop'] },
    holdingWebhookUrl: 'https://example.test/path',
  };
  const { kind, object } = contentsOf(installation, COMMAND).objects.at(-1)!;
  expect(kind.kind).toBe('MutatingWebhookConfiguration');
  expect(object.webhooks).toMatchObject([
    {
      clientConfig: { url: 'https://example.test/path/hold' },
      failurePolicy: 'Fail',
      namespaceSelector: { matchExpressions: [{ values: ['shop'] }] },
      objectSelector: { matchExpressions: [{ key: 'rollout.kusionstack.io/workload', operator: 'Exists' }] },
    },
  ]);
});
