import fc from 'fast-check';
import { closestCounts, limitsFor } from './arithmetic.ts';

const seeded = { seed: 20_250_101, numRuns: 2000 };
const replicas = fc.integer({ min: 1, max: 2000 });
const percent = fc.integer({ min: 0, max: 100 });
const surge = fc.integer({ min: 0, max: 3 });
const counts = (pods: number, weight: number, room = 1) =>
  closestCounts(pods, weight, { surge: room, unavailable: 1 });

describe('the pod counts for a weight', () => {
  it.each([
    [10, 15, 1, { canary: 2, stable: 9 }],
    [10, 15, 0, { canary: 2, stable: 8 }],
    [4, 50, 1, { canary: 2, stable: 2 }],
    [5, 50, 1, { canary: 3, stable: 3 }],
    [1, 10, 1, { canary: 1, stable: 1 }],
    [1, 10, 0, { canary: 0, stable: 1 }],
    [1, 50, 0, { canary: 1, stable: 0 }],
    [10, 95, 0, { canary: 9, stable: 1 }],
    [10, 99, 0, { canary: 9, stable: 1 }],
    [0, 50, 1, { canary: 0, stable: 0 }],
  ])('%i replicas at %i%% with surge %i', (pods, weight, room, expected) => {
    expect(counts(pods, weight, room)).toEqual(expected);
  });

  it('add up to the replica count, or one more if there is surge', () => {
    fc.assert(
      fc.property(replicas, percent, surge, (pods, weight, room) => {
        const { canary, stable } = counts(pods, weight, room);
        expect(room > 0 ? [pods, pods + 1] : [pods]).toContain(canary + stable);
      }),
      seeded,
    );
  });

  it('put the canary within one pod of its exact share', () => {
    fc.assert(
      fc.property(replicas, percent, surge, (pods, weight, room) => {
        expect(Math.abs(counts(pods, weight, room).canary * 100 - pods * weight)).toBeLessThan(100);
      }),
      seeded,
    );
  });

  it('give all to one version at 0 and 100, and a pod to each in between', () => {
    fc.assert(
      fc.property(fc.integer({ min: 2, max: 50 }), percent, surge, (pods, weight, room) => {
        const { canary, stable } = counts(pods, weight, room);
        expect([canary > 0, stable > 0]).toEqual([weight > 0, weight < 100]);
      }),
      seeded,
    );
  });

  it('never shrink the canary as the weight rises', () => {
    fc.assert(
      fc.property(replicas, fc.integer({ min: 0, max: 99 }), surge, (pods, weight, room) => {
        expect(counts(pods, weight + 1, room).canary).toBeGreaterThanOrEqual(
          counts(pods, weight, room).canary,
        );
      }),
      seeded,
    );
  });
});

describe('limits', () => {
  it('default to a quarter, rounded towards availability', () => {
    expect(limitsFor({}, 10)).toEqual({ surge: 3, unavailable: 2 });
  });

  it('always leave room to replace a pod', () => {
    const amount = fc.oneof(
      fc.nat(5),
      percent.map((value) => `${value}%`),
    );
    fc.assert(
      fc.property(replicas, amount, amount, (pods, maxSurge, maxUnavailable) => {
        const limits = limitsFor({ maxSurge, maxUnavailable }, pods);
        expect(limits.surge + limits.unavailable).toBeGreaterThan(0);
        expect(limits.unavailable).toBeLessThanOrEqual(pods);
      }),
      seeded,
    );
  });
});
