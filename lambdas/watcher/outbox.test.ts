import { jest } from '@jest/globals';
import type { Key } from '../../shared/plan/key.ts';
import { CAPACITY, Outbox } from './outbox.ts';

const key = (name: string): Key => ({ controller: 'rollout', kind: 'Rollout', namespace: 'shop', name });
const pass = (ms: number) => jest.advanceTimersByTimeAsync(ms);
const never = new AbortController().signal;

function pumping(queue: () => Promise<void> = () => Promise.resolve()) {
  const outbox = new Outbox();
  const sent: { name: string; at: number }[] = [];
  const send = async (keys: Key[]) => {
    const at = Date.now();
    await queue();
    sent.push(...keys.map(({ name }) => ({ name, at })));
  };
  void outbox.pump({ send, onFailure: () => {} }, never);
  return { outbox, sent };
}

beforeEach(() => void jest.useFakeTimers({ now: 0 }));
afterEach(() => void jest.useRealTimers());

it('sends the first of a burst at once, a few on the way, and one after the last', async () => {
  const { outbox, sent } = pumping();
  for (let change = 0; change < 300; change++) {
    outbox.add(key('web'));
    await pass(10);
  }
  await pass(5_000);
  outbox.add(key('web'));
  await pass(0);

  expect(sent.map(({ at }) => at)).toEqual([0, 25, 75, 175, 375, 775, 1_575, 2_575, 3_575, 8_000]);
});

it('holds a key that can wait for a second, or until a change comes that cannot', async () => {
  const { outbox, sent } = pumping();
  for (const name of ['web', 'api', 'web']) {
    outbox.add(key(name), 'patient');
    await pass(100);
  }
  outbox.add(key('api'));
  await pass(5_000);

  expect(sent).toEqual([
    { name: 'api', at: 300 },
    { name: 'web', at: 1_000 },
  ]);
});

it('lets a command cut into a burst, and still merges a flood of commands', async () => {
  const { outbox, sent } = pumping();
  for (let change = 0; change < 200; change++) {
    outbox.add(key('web'));
    await pass(10);
  }
  sent.length = 0;
  for (let command = 0; command < 10; command++) {
    outbox.add(key('web'), 'urgent');
    await pass(7);
  }
  await pass(5_000);

  expect(sent.map(({ at }) => at)).toEqual([2_000, 2_025, 2_050, 2_075]);
});

it('does not hold one key behind the burst of another', async () => {
  const { outbox, sent } = pumping();
  for (const name of ['web', 'web', 'api']) {
    outbox.add(key(name));
    await pass(1);
  }
  expect(sent).toEqual([
    { name: 'web', at: 0 },
    { name: 'api', at: 2 },
  ]);
});

it('counts a key as accepted only once its send has returned, and sends again for a change meanwhile', async () => {
  const { outbox, sent } = pumping(() => new Promise((resolve) => setTimeout(resolve, 500)));
  outbox.add(key('web'));
  const answers = Promise.all([outbox.accepted(400), outbox.accepted(600)]);
  await pass(100);
  outbox.add(key('web'));
  await pass(1_000);

  expect(await answers).toEqual([false, true]);
  expect(sent).toHaveLength(2);
});

it('has no room while it is full, and loses nothing when the queue comes back', async () => {
  let down = true;
  const { outbox, sent } = pumping(() => (down ? Promise.reject(new Error('down')) : Promise.resolve()));
  for (let index = 0; index < CAPACITY; index++) outbox.add(key(`web-${index}`));
  let hasRoom = false;
  void outbox.room(never).then(() => (hasRoom = true));
  await pass(30_000);
  expect(hasRoom).toBe(false);

  down = false;
  await pass(30_000);
  expect(hasRoom).toBe(true);
  expect(new Set(sent.map(({ name }) => name)).size).toBe(CAPACITY);
});
