import { keepCapacity } from './capacity.ts';

const ready = { metadata: {}, status: { conditions: [{ type: 'Ready', status: 'True' }] } };

it.each([
  [1, '1 of 2 pods are available'],
  [4, 'scaling to 2'],
])('says what a Deployment of 2 waits for, with %i pods available', (available, message) => {
  const deployment = {
    metadata: { generation: 2 },
    spec: { replicas: 2 },
    status: { observedGeneration: 1, availableReplicas: available },
  };
  const site = { deployment, percent: 50, replicas: 2, pods: Array(available).fill(ready) };

  expect(keepCapacity(site, [], {})).toEqual({ writes: [], pending: { reason: 'InProgress', message } });
});
