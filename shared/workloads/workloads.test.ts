import { merged } from '../plan/writes.ts';
import { nextPartition, podsFor } from './arithmetic.ts';
import { collaSet } from './colla-set.ts';
import { accessorFor } from './index.ts';
import { podDecoration } from './pod-decoration.ts';
import { statefulSet } from './stateful-set.ts';

it.each([
  // Pods, partition, replicas, window, updated and available; then the goal and the next partition.
  [10, 10, '25%', undefined, 0, 3, 7],
  [10, 7, 15, undefined, 3, 10, 0],
  [10, 1, 5, undefined, 4, 5, 1],
  [10, 0, 1, undefined, 0, 1, 0],
  [10, 10, '60%', 2, 0, 6, 8],
  [10, 8, '60%', 2, 1, 6, 7],
  [10, 5, '60%', 2, 5, 6, 4],
  [10, 2 ** 31 - 1, '100%', '15%', 0, 10, 8],
  [10, 10, 0, undefined, 0, 0, 10],
])(
  'with %d pods at partition %d, a batch of %s with window %s and %d updated has goal %d and partition %d',
  (total, partition, replicas, replicaSlidingWindow, updatedAvailableReplicas, goal, next) => {
    expect(podsFor(replicas, total)).toBe(goal);
    const progress = { replicas: total, updatedAvailableReplicas };
    expect(nextPartition({ replicas, replicaSlidingWindow }, progress, partition)).toBe(next);
  },
);

const having = (updateStrategy: object, status = {}): any => ({
  metadata: {},
  spec: { updateStrategy },
  status,
});

it.each([
  [
    'during an update',
    { availableReplicas: 9, currentReplicas: 7, updatedReplicas: 3, updateRevision: 'b' },
    2,
  ],
  [
    'after a second new template',
    { availableReplicas: 9, currentReplicas: 7, updatedReplicas: 1, updateRevision: 'c' },
    0,
  ],
  ['at rest', { availableReplicas: 9, currentReplicas: 10, updatedReplicas: 10, updateRevision: 'a' }, 9],
])("presumes a StatefulSet's unavailable pod to be an updated one, %s", (_, status, available) => {
  const object = having({}, { replicas: 10, currentRevision: 'a', ...status });
  expect(statefulSet.progress(object).updatedAvailableReplicas).toBe(available);
});

it('counts the pods that a PodDecoration matches', () => {
  const status = { matchedPods: 8, updatedPods: 3, updatedReadyPods: 2, updatedAvailablePods: 1 };
  expect(podDecoration.progress(having({}, status))).toMatchObject({
    replicas: 8,
    updatedReplicas: 3,
    updatedReadyReplicas: 2,
    updatedAvailableReplicas: 1,
  });
});

it.each([
  [statefulSet, { partition: 5, maxUnavailable: 2 }, 3, { partition: 3, maxUnavailable: 2 }],
  [statefulSet, { partition: 5, maxUnavailable: 2 }, 0, { maxUnavailable: 2 }],
  [statefulSet, { partition: 5 }, 0, undefined],
  [collaSet, undefined, 3, { byPartition: { partition: 3 } }],
  [collaSet, { byPartition: { partition: 5 } }, 0, { byPartition: {} }],
  [podDecoration, undefined, 3, { partition: 3 }],
  [podDecoration, { partition: 5 }, 0, undefined],
])(
  'writes a partition and keeps the rest of the strategy (%#)',
  (accessor: any, rollingUpdate, partition, wanted) => {
    const before = having({ rollingUpdate });
    const after = merged(before, accessor.withPartition(before, partition));
    expect([after.spec.updateStrategy.rollingUpdate, accessor.partition(after)]).toEqual([wanted, partition]);
  },
);

it.each([
  [statefulSet, { type: 'OnDelete' }, 'OnDelete'],
  [collaSet, { rollingUpdate: { byLabel: {} } }, 'byLabel'],
  [podDecoration, { rollingUpdate: { selector: {} } }, 'selector'],
])('names the setting that would make a partition useless (%#)', (accessor: any, strategy, word) => {
  expect(accessor.obstacle(having(strategy))).toContain(word);
  expect(accessor.obstacle(having({}))).toBeUndefined();
});

it('refuses any other kind by name', () => {
  expect(accessorFor({ apiVersion: 'apps/v1', kind: 'Deployment' })).toMatchObject({
    problem: expect.stringMatching(/^apps\/v1 Deployment is not served/),
  });
});
