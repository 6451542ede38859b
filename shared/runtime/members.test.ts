import { jest } from '@jest/globals';
import { ConnectionError, KubeError } from '../kube/errors.ts';
import { kinds } from '../kube/kinds.ts';
import { followUp } from './follow-up.ts';
import { PATIENCE_MS } from './members.ts';
import { reconcile } from './reconcile.ts';

const key = { controller: 'release', kind: 'Application', namespace: 'shop', name: 'web' };
const never = () => new Promise(() => {});
const failing = (error: Error) => () => Promise.reject(error);

/** Each write is `cluster:name`, or a bare name for the management cluster. `faults` go by the same names. */
function fleetOf(faults: Record<string, () => Promise<unknown>> = {}) {
  const [sent, stored] = [[], []] as string[][];
  const take = async (name: string) => {
    sent.push(name);
    await faults[name]?.();
    stored.push(name);
  };
  const server = () => ({ create: (_, { metadata }) => take(metadata.name), get: ({ name }) => take(name) });
  const members = { east: server(), west: server() };
  const writeOf = (name: string) => ({
    op: 'create',
    cluster: /^(\w+):/.exec(name)?.[1],
    target: { kind: kinds.pod, namespace: 'shop', name },
    object: { metadata: { name } },
  });
  const run = (names: string[], observe: any = async () => undefined) => {
    const plan = () => ({ writes: names.filter((name) => !stored.includes(name)).map(writeOf) });
    return reconcile({ observe, plan }, key, {
      kube: server(),
      fleet: { connect: async (name) => members[name] },
    });
  };
  return { sent, stored, run };
}

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

it.each([
  [new KubeError(403, 'exceeded quota'), { status: 403, message: 'exceeded quota' }],
  [new ConnectionError('Cannot reach it'), { status: 0, message: 'Cannot reach it', mayPass: true }],
  [new KubeError(503, 'no webhook'), { status: 503, message: 'no webhook', mayPass: true }],
])('stops only the member whose write fails, and asks for a retry: %s', async (error, refusal) => {
  const { run, sent, stored } = fleetOf({ 'east:a': failing(error) });
  const outcome = await run(['east:a', 'east:b', 'west:a', 'west:b', 'status']);

  expect(stored.toSorted()).toEqual(['status', 'west:a', 'west:b']);
  expect(sent.filter((name) => name.startsWith('east'))).toEqual(['east:a']);
  expect(outcome).toMatchObject({
    end: 'refused',
    refusals: new Map([['create Pod/shop/east:a in east', refusal]]),
  });
});

it('writes to the others while one member hangs, and gives up on it', async () => {
  const { run, stored } = fleetOf({ 'east:a': never });
  const outcome = run(['east:a', 'west:a', 'status']);
  await jest.advanceTimersByTimeAsync(0);
  expect(stored.toSorted()).toEqual(['status', 'west:a']);

  await jest.advanceTimersByTimeAsync(PATIENCE_MS.usual);
  expect(await outcome).toMatchObject({ end: 'refused' });
});

it('sends nothing to a member when the intent before it was not saved', async () => {
  const { run, sent } = fleetOf({ intent: failing(new KubeError(403, 'no')) });
  await run(['intent', 'east:a']);
  expect(sent).toEqual(['intent']);
});

it('waits once for a member that does not answer a read, less the next time, and retries', async () => {
  const { run, sent } = fleetOf({ probe: never });
  const reads: unknown[] = [];
  const observe = async (_, __, ___, members) =>
    reads.push(await members.read('east', (east) => east.get({ kind: kinds.pod, name: 'probe' })));

  const first = run(['status'], observe);
  await jest.advanceTimersByTimeAsync(PATIENCE_MS.usual);
  const silence = { ok: false, problem: 'The cluster did not answer in time' };
  expect(reads).toEqual([silence, silence]);
  expect(sent).toEqual(['probe', 'status']);
  expect(followUp(await first, 0, 0)).toEqual({ at: expect.any(Number), failures: 1 });

  const second = run([], observe);
  await jest.advanceTimersByTimeAsync(PATIENCE_MS.suspect);
  expect(await second).toMatchObject({ end: 'member-down' });
});
