import { BURST, PACE_MS, withinBudget } from './runaway.ts';

/** One key, whose clock the test moves. */
function aKey() {
  let history = { failures: 2, refilledAt: 0 };
  const key = {
    now: 1e12,
    reconciles: 0,
    /** How long each wake that was put off had to wait. */
    waits: [] as number[],
    async wakeAfter(ms: number) {
      key.now += ms;
      const guard = { now: () => key.now, onSlowed: (until: number) => key.waits.push(until - key.now) };
      const reconcile = async (failures: number) => (key.reconciles++, { failures });
      const { at, ...next } = await withinBudget(guard, reconcile)(history);
      history = next;
      return { at, ...next };
    },
    async wake(times: number, everyMs: number) {
      for (let wake = 0; wake < times; wake++) await key.wakeAfter(everyMs);
    },
  };
  return key;
}

it('never slows a burst, or a key that keeps to the pace', async () => {
  const key = aKey();
  await key.wake(BURST, 0);
  await key.wake(1000, PACE_MS);
  expect(key).toMatchObject({ reconciles: BURST + 1000, waits: [] });
});

it('holds an hour-long fight to the pace, and no wake for longer than one step of it', async () => {
  const key = aKey();
  await key.wake(36_000, 100);
  expect(key.reconciles).toBe(BURST + 3_600_000 / PACE_MS - 1);
  expect(Math.max(...key.waits)).toBeLessThanOrEqual(PACE_MS);
});

it('reconciles at the wake that it asked for, and forgets no failure', async () => {
  const key = aKey();
  await key.wake(BURST, 0);
  expect(await key.wakeAfter(0)).toMatchObject({ at: key.now + PACE_MS, failures: 2 });
  await key.wakeAfter(PACE_MS);
  expect(key.reconciles).toBe(BURST + 1);
});

it('saves up one burst and no more', async () => {
  const key = aKey();
  await key.wake(BURST, 0);
  key.now += 86_400_000;
  await key.wake(BURST + 1, 0);
  expect(key).toMatchObject({ reconciles: 2 * BURST, waits: [PACE_MS] });
});

it.each([1, 7, 60, 999, 1003, 1800, 86_400])(
  'holds no wake for longer than the pace after the clock steps back %i s',
  async (seconds) => {
    for (const spent of [1, BURST]) {
      const key = aKey();
      await key.wake(spent, 0);
      await key.wakeAfter(-seconds * 1000);
      await key.wakeAfter(key.waits[0] ?? 0);
      expect(key.reconciles).toBeGreaterThan(spent);
      expect(Math.max(0, ...key.waits)).toBeLessThanOrEqual(PACE_MS);
    }
  },
);
