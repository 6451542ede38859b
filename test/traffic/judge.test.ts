import { traefikKinds } from '../../infra/local/traefik/crds.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { lossesOf } from './losses.ts';
import { providers } from './providers.ts';
import { problemsIn } from './report.ts';
import { lagsOf, timelineOf } from './timeline.ts';

/** A pod's address is its name, such as v1-a. */
const pod = (name: string, deletionTimestamp?: string) => ({
  kind: kinds.pod,
  object: {
    metadata: { name, labels: { version: name.split('-')[0] }, deletionTimestamp },
    spec: { containers: [{ image: `shop:${name.split('-')[0]}` }] },
    status: { podIP: name, conditions: [{ type: 'Ready', status: 'True' }] },
  },
});
const deleted = (name: string) => pod(name, 'now');
const service = (name: string, version: string) => ({
  kind: kinds.service,
  object: { metadata: { name }, spec: { selector: { version } } },
});
const canaryAt = (weight: number) => ({
  kind: traefikKinds.traefikService,
  object: {
    metadata: { name: 'web' },
    spec: {
      weighted: {
        services: [
          { name: 'stable', weight: 100 - weight },
          { name: 'canary', weight },
        ],
      },
    },
  },
});

const halfway = [
  service('stable', 'v1'),
  service('canary', 'v2'),
  pod('v1-a'),
  pod('v1-b'),
  pod('v2-a'),
  canaryAt(50),
];
const after = (changes: object[]) =>
  timelineOf(
    [...halfway, ...changes].map((each: any, index) => ({ ...each, at: 1000 * index })),
    providers.traefik,
  );

function problemsWith({ changes = [], tried, stopSeconds = 0, measurements = [], requests = 0 }: any) {
  const failures = tried === undefined ? [] : [{ path: '/1', sentAt: 0, status: tried ? 502 : 404 }];
  const losses = lossesOf(failures, new Map([['/1', tried]]), after(changes));
  return problemsIn(
    [{ name: 'web', setup: { stopSeconds }, sent: 10, losses, measurements } as any],
    requests,
  );
}

describe('the judge of a traffic run', () => {
  it('excuses a pod that stops at once while its version shrinks and still has traffic', () => {
    expect(problemsWith({ changes: [deleted('v1-a')], tried: 'v1-a' })).toEqual([]);
  });

  it.each([
    [
      'the same loss from a pod that serves on',
      { changes: [deleted('v1-a')], tried: 'v1-a', stopSeconds: 3 },
      '502 for v1-a',
    ],
    [
      "a version's last pod",
      { changes: [deleted('v1-a'), deleted('v1-b')], tried: 'v1-b' },
      'the last of v1',
    ],
    [
      'a pod that went with its weight',
      { changes: [canaryAt(100), deleted('v1-a')], tried: 'v1-a' },
      'after its share',
    ],
    [
      'a pod that went with its selector',
      { changes: [service('stable', 'v2'), deleted('v1-a')], tried: 'v1-a' },
      'after its share',
    ],
    ['a pod that was not deleted', { tried: 'v2-a' }, 'not deleted'],
    ['a route that is down', { changes: [deleted('v1-a')], tried: null }, '404, with no pod tried'],
    [
      'a share that is off',
      { measurements: [{ wanted: { v1: 50, v2: 50 }, measured: { v1: 47.9, v2: 52.1 } }] },
      'v2 52.1%',
    ],
    ['too few requests', { stopSeconds: 3, requests: 11 }, 'only 10 of 11'],
  ])('does not excuse %s', (_name, facts, problem) => {
    expect(problemsWith(facts)).toEqual([expect.stringContaining(problem)]);
  });

  it('measures for how long a version was sent requests after it lost its share', () => {
    const timeline = after([canaryAt(0), canaryAt(0), canaryAt(0), canaryAt(25)]);
    expect(lagsOf(timeline, new Map([['v2', [5500, 7800, 9500]]]))).toEqual([1800]);
  });
});
