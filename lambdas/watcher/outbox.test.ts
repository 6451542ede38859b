import { jest } from '@jest/globals';
import type { Key } from '../../shared/plan/key.ts';
import { CAPACITY, Outbox } from './outbox.ts';

const key = (name: string): Key => ({ controller: 'rollout', kind: 'Rollout', namespace: 'shop', name });
const pass = (ms: number) => jest.advanceTimersByTimeAsync(ms);
const never = new AbortController().signal;

function pumping(queue: () => Promise<void> = () => Promise.resolve()) {
  const outbox = new Outbox();
  const sent: { name: string; at: number }[] = [];
  const send = async (messages: any[]) => {
    const at = Date.now();
    await queue();
    sent.push(
      ...messages.map(({ key: { name }, causes, delaySeconds }) => ({ name, at, causes, delaySeconds })),
    );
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

it('names the latest version of each cause, unless something else woke the key too', async () => {
  const { outbox, sent } = pumping();
  for (const name of ['web', 'api'])
    for (const cause of [
      ['a', 'a1'],
      ['b', 'b1'],
      ['a', 'a2'],
    ] as const)
      outbox.add(key(name), 'patient', new Map([cause]));
  outbox.add(key('api'), 'patient');
  await pass(1_000);
  expect(sent.map(({ causes }) => causes)).toEqual([['a2', 'b1'], undefined]);
});

it('forgets the causes of a key whose send failed, since a later change may have joined it', async () => {
  let tries = 0;
  const { outbox, sent } = pumping(async () => {
    if (tries++ > 0) return;
    outbox.add(key('web'), 'usual', new Map([['b', 'b1']]));
    throw new Error('down');
  });
  outbox.add(key('web'), 'usual', new Map([['a', 'a1']]));
  await pass(1_000);
  expect(sent).toEqual([{ name: 'web', at: expect.any(Number) }]);
});

it('sends a change ahead of delayed keys, and counts those towards a checkpoint', async () => {
  const { outbox, sent } = pumping(() => new Promise((resolve) => setTimeout(resolve, 100)));
  for (let index = 0; index < 1000; index++) outbox.addDelayed(key(`calm-${index}`), 5);
  const accepted = Promise.all([outbox.accepted(500), outbox.accepted(2_000)]);
  await pass(50);
  outbox.add(key('calm-999'), 'urgent');
  await pass(2_000);
  expect(sent.filter(({ delaySeconds }) => !delaySeconds)).toEqual([{ name: 'calm-999', at: 100 }]);
  expect([sent.length, await accepted]).toEqual([1001, [false, true]]);
});
