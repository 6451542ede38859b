import { Tally } from './tally.ts';
import { verdict } from './verdict.ts';

const run = (hash, phase, value = '[0.3]') => ({
  metadata: { labels: { 'rollouts-pod-template-hash': hash } },
  status: { phase, metricResults: [{ measurements: [{ phase, value }] }] },
});
const judged = [run('two', 'Successful'), run('three', 'Failed')];
const scene = (status, ready, runs = judged): any => ({
  runs,
  rollout: { metadata: { generation: 1 }, status: { observedGeneration: '1', ...status } },
  pods: Object.fromEntries(
    Object.entries(ready).map(([tag, count]) => [tag, { ready: count, total: count }]),
  ),
});
const pausedAt = (currentStepIndex, ready) =>
  scene({ phase: 'Paused', currentStepIndex, stableRS: 'one', currentPodHash: 'two' }, ready);
const aborted = { phase: 'Degraded', abort: true, stableRS: 'two', currentPodHash: 'three' };

const good = [
  scene({ phase: 'Healthy', stableRS: 'one', currentPodHash: 'one' }, { v1: 10 }),
  scene({ phase: 'Progressing', stableRS: 'one', currentPodHash: 'two' }, { v1: 8, v2: 2 }),
  pausedAt(3, { v1: 5, v2: 5 }),
  pausedAt(5, { v1: 2, v2: 8 }),
  scene(aborted, { v2: 10 }),
];

const answers = [
  { status: 200, version: 'v1' },
  { status: 200, version: 'v2' },
  { status: 500, version: 'v3-faulty' },
];

function tallyOf(all) {
  const tally = new Tally();
  for (const answer of all) tally.count(answer);
  return tally;
}

const failures = (history, all: object[] = answers) =>
  verdict(history, tallyOf(all))
    .filter(({ holds }) => !holds)
    .map(({ claim }) => claim);

describe("the demo's verdict", () => {
  it('passes a release that went as told', () => {
    expect(failures(good)).toEqual([]);
  });

  it.each([404, 503, 'socket hang up'])('counts %s from the proxy as a lost request', (status) => {
    expect(failures(good, [...answers, { status }])).toEqual(['the releases lost 1 of 4 requests']);
  });

  it('fails a run in which a version got no requests', () => {
    expect(failures(good, answers.slice(0, 2))).toEqual([expect.stringContaining('requests')]);
  });

  it.each([
    ['a skipped pause', good.toSpliced(3, 1), 'each of its pauses'],
    ['an unmeasured v2', good.with(-1, scene(aborted, { v2: 10 }, judged.slice(1))), 'passed v2'],
    [
      'an abort for another cause',
      good.with(-1, scene(aborted, { v2: 10 }, judged.with(1, run('three', 'Error', '')))),
      'failed v3',
    ],
    ['a passing dip in capacity', good.with(2, pausedAt(3, { v1: 5, v2: 4 })), 'at every moment'],
    ['a lost abort', good.with(-1, scene({ ...aborted, abort: false }, { v2: 10 })), 'v3 is aborted'],
    [
      'a promoted v3',
      good.with(-1, scene({ ...aborted, stableRS: 'three' }, { v2: 10 })),
      'v2 is the stable',
    ],
    ['a pod left over', good.with(-1, scene(aborted, { v1: 1, v2: 10 })), 'and no others'],
  ])('fails %s', (_name, history, claim) => {
    expect(failures(history)).toEqual([expect.stringContaining(claim)]);
  });
});
