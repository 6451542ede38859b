import { publishedSettings } from './published-settings.ts';

it('tells where the stack is and what can change a plan, but no queue, table or password', () => {
  const published = publishedSettings(
    {
      cluster: { signIn: 'eks', name: 'prod' },
      scope: { namespaces: ['shop'] },
      table: 'leases',
      queues: { rollout: 'https://sqs.example/1/rollout' },
      verifyTargetGroups: true,
      outbound: {
        overrides: { 'http://prometheus:9090': 'https://me:hunter2@metrics.example/a?key=hunter2' },
      },
    },
    'eu-west-1',
  );

  expect(published).toEqual({
    scope: { namespaces: ['shop'] },
    controllers: ['rollout'],
    stack: { clusterName: 'prod', region: 'eu-west-1' },
    verifyTargetGroups: true,
    outbound: { overrides: { 'http://prometheus:9090': 'https://metrics.example/a' } },
  });
});
