import fc from 'fast-check';
import { Visits } from './visits.ts';

const key = { controller: 'rollout', kind: 'Rollout', namespace: 'shop', name: 'web' };

/** When each message arrives, in seconds, for writes heard of at these times. SQS refuses those marked lost. */
async function arrivalsFor(writes: { at: number; lost?: boolean }[]) {
  const arrivals: number[] = [];
  let write = writes[0]!;
  async function sendAll(messages) {
    if (write.lost) throw new Error('refused');
    arrivals.push(...messages.map(({ delaySeconds }) => write.at + delaySeconds));
  }
  const visits = new Visits({ sendAll }, () => write.at * 1000);
  for (write of writes) await visits.arrange([key]).catch(() => {});
  return arrivals;
}

it('follows every write with a visit soon, and one after the longest that the write can take', async () => {
  const history = fc.array(fc.record({ at: fc.nat(120), lost: fc.boolean() }), {
    minLength: 1,
    maxLength: 30,
  });
  const property = fc.asyncProperty(history, async (writes) => {
    const arrivals = await arrivalsFor(writes.toSorted((a, b) => a.at - b.at));
    for (const { at } of writes.filter(({ lost }) => !lost)) {
      expect(arrivals).toContain(at + 1);
      expect(arrivals.some((arrival) => arrival > at + 34 && arrival <= at + 45)).toBe(true);
    }
  });
  await fc.assert(property, { seed: 1 });
});

it('lets a burst share its later visits', async () => {
  expect(await arrivalsFor([{ at: 0 }, { at: 1 }, { at: 2 }])).toEqual([1, 8, 45, 2, 3]);
});

it('counts on no visit that it arranged before the clock stepped back', async () => {
  expect(await arrivalsFor([{ at: 1800 }, { at: 0 }])).toEqual([1801, 1808, 1845, 1, 8, 45]);
});
