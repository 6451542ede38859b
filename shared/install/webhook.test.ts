import { catalog } from '../catalog/index.ts';
import { webhookRegistration } from './webhook.ts';

const webhookFor = (scope = {}) =>
  (webhookRegistration(catalog, scope, { url: 'https://example.test/path' }).object as any).webhooks[0];

it('fails open, soon', () => {
  expect(webhookFor()).toMatchObject({ failurePolicy: 'Ignore', timeoutSeconds: 2 });
});

it('is limited to the namespaces in scope', () => {
  expect(webhookFor({ namespaces: ['shop'] }).namespaceSelector.matchExpressions).toEqual([
    { key: 'kubernetes.io/metadata.name', operator: 'In', values: ['shop'] },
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
