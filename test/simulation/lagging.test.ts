import { inBatches } from '../support/batches.ts';
import { batchSubject } from './batch/subject.ts';
import { play } from './explore.ts';
import { releaseSubject } from './release/subject.ts';
import { canary, via, weight } from './rollout/scenario.ts';
import { rolloutSubject } from './rollout/subject.ts';

const timing = { seed: 1, watch: 20, replicaSetSync: 5, podStart: 1 };
const strategy = { ...inBatches('100%'), canary: { replicas: 1, traffic: { http: { weight: 20 } } } };

const rolloutSetup = (seconds?: string) => ({
  spec: { strategy: canary([weight(50)], via.istio), settleSeconds: seconds && Number(seconds) },
  updateTo: 'v2',
});
const batchSetup = (seconds?: string) => ({
  spec: { strategy, replicas: 2, annotations: seconds && { 'towpath.dev/settle-seconds': seconds } },
  sync: 5,
  updateTo: 'v2',
});
const releaseSetup = (settleSeconds?: string) => ({ replicas: 2, strategy: 'allIn', at: 0, settleSeconds });

it.each([
  ['rollout', rolloutSubject, rolloutSetup],
  ['batch', batchSubject, batchSetup],
  ['release', releaseSubject, releaseSetup],
])('the lagging proxy of the subject %s catches a settle time of 0', async (_, subject, setupWith) => {
  const errorWith = async (seconds?: string) =>
    (await play(subject, { setup: setupWith(seconds), timing, steps: [] })).error?.message;
  expect([await errorWith(), await errorWith('0')]).toEqual([
    undefined,
    expect.stringMatching(/^No route without pods.*proxy/),
  ]);
});
