import { KubeError } from '../kube/errors.ts';
import { followUp } from './follow-up.ts';

const NOW = 1_000_000;
const asking = (ms: number) => ({ writes: [], wakeAt: new Date(NOW + ms) });
const wait = (outcome, failures = 0, random = 1) =>
  followUp({ refusals: new Map(), ...outcome }, failures, NOW, () => random).at! - NOW;

it('asks for nothing at rest or after a terminal error, and forgets earlier failures', () => {
  const plan = { writes: [], terminal: 'spec.replicas is negative' };
  expect(followUp({ end: 'settled', plan }, 4, NOW)).toEqual({ at: undefined, failures: 0 });
});

it('wakes when the plan asks, but waits a second if that is already past', () => {
  expect([300, 0, -5000].map((ms) => wait({ end: 'settled', plan: asking(ms) }))).toEqual([300, 1000, 1000]);
});

it.each(['failed', 'refused', 'troubled', 'repeated-plan'])(
  'backs off with jitter, up to a minute, when %s',
  (end) => {
    expect([0, 1, 2, 5000].map((failures) => wait({ end }, failures))).toEqual([2000, 4000, 8000, 60_000]);
    expect(wait({ end }, 2, 0)).toBe(4000);
    expect(followUp({ end, refusals: new Map() }, 2, NOW).failures).toBe(3);
  },
);

it('keeps a timer that comes before the retry, unless it is already past', () => {
  expect(wait({ end: 'refused', plan: asking(5000) }, 9)).toBe(5000);
  expect(wait({ end: 'refused', plan: asking(-1) }, 9)).toBe(60_000);
});

it('stays away for at least as long as a throttling server asks', () => {
  const error = new KubeError(429, 'Too many requests', { retryAfterSeconds: 30 });
  expect(wait({ end: 'failed', error, plan: asking(1) }, 0, 0)).toBe(31_000);
  const refusals = new Map([['create', { status: 429, mayPass: true, retryAfterSeconds: 30 }]]);
  expect(wait({ end: 'refused', refusals }, 0, 0)).toBe(31_000);
});

it.each(['pass-limit', 'out-of-time'])('carries on soon after %s', (end) => {
  expect(wait({ end }, 9)).toBe(1000);
});
