import { jest } from '@jest/globals';
import { ConnectionError, KubeError } from '../kube/errors.ts';
import { kinds } from '../kube/kinds.ts';
import { LOOK_AGAIN_MS } from './calls.ts';
import { writeId } from '../plan/controller.ts';
import { MAX_PASSES, reconcile } from './reconcile.ts';

const key = { controller: 'rollout', kind: 'Rollout', namespace: 'shop', name: 'web' };
const about = { kind: { ...kinds.pod, group: 'argoproj.io' }, namespace: 'shop', name: 'web', uid: 'u' };
const event = (reason: string) => ({ about, type: 'Normal', reason, message: reason });

const write = (op: string, name: string, rest = {}) => ({
  op,
  target: { kind: kinds.pod, namespace: 'shop', name },
  reason: name,
  object: { metadata: { name } },
  patch: {},
  guard: { resourceVersion: '1' },
  ...rest,
});
const status = write('patch', 'status', { subresource: 'status' });

const forbidden = new KubeError(403, 'exceeded quota');
const taken = new KubeError(409, 'already exists', { reason: 'AlreadyExists' });

/** A server that takes every write, but for the errors queued under its target's name. */
function server(errors: Record<string, Error[]> = {}) {
  const [sent, stored, events] = [[], [], []] as any[][];
  const take = async (name: string) => {
    sent.push(name);
    const error = errors[name]?.shift();
    if (error) throw error;
    stored.push(name);
  };
  const kube = {
    create: async (kind, object) => (kind === kinds.event ? events.push(object) : take(object.metadata.name)),
    mergePatch: (ref) => take(ref.name),
    post: (ref) => take(ref.name),
  };
  const run = (plan, { perform, ...options }: any = {}) =>
    reconcile({ observe: async () => [...stored], plan, perform }, key, { kube, ...options });
  return { kube, sent, stored, events, run };
}

/** A planner that asks for whichever of these writes are not stored yet. */
const wanting =
  (...writes) =>
  (stored) => ({ writes: writes.filter(({ target }) => !stored.includes(target.name)) });

afterEach(() => jest.useRealTimers());

describe('writes', () => {
  it('goes round until the plan is empty, and returns the last plan', async () => {
    const { run, sent } = server();
    const last = { writes: [], wakeAt: new Date(5), waitingFor: 'pods' };

    const outcome = await run(({ length }) =>
      length < 3 ? { writes: [write('create', `p${length}`)] } : last,
    );

    expect(sent).toEqual(['p0', 'p1', 'p2']);
    expect(outcome).toEqual({ end: 'settled', plan: last, seen: [], dealtWith: '' });
  });

  it('stops at a conflict and observes again', async () => {
    const { run, sent } = server({ a: [new KubeError(409, 'modified')] });
    const plan = (stored) =>
      wanting(write('patch', 'a', { guard: { resourceVersion: sent.length } }), status)(stored);

    expect(await run(plan)).toMatchObject({ end: 'settled' });
    expect(sent).toEqual(['a', 'a', 'status']);
  });

  it('after a refusal, tells the planner and sends only status', async () => {
    const { run, sent } = server({ a: [forbidden] });
    const plan = jest.fn(wanting(write('create', 'a'), write('patch', 'b'), status));

    const outcome = await run(plan);

    const refusals = new Map([['create Pod/shop/a', { status: 403, message: 'exceeded quota' }]]);
    expect(sent).toEqual(['a', 'status']);
    expect(plan.mock.calls.map((call) => call[2].refusals)).toEqual([new Map(), refusals, refusals]);
    expect(outcome).toMatchObject({ end: 'refused', refusals });
  });

  it('retries a refusal even if the planner has dropped the write', async () => {
    const plan = (_, __, { refusals }) => ({ writes: refusals.size > 0 ? [] : [write('create', 'a')] });
    expect(await server({ a: [forbidden] }).run(plan)).toMatchObject({ end: 'refused' });
  });

  it('carries on past a refused eviction', async () => {
    const { run, sent } = server({ a: [new KubeError(429, 'budget', { causes: ['DisruptionBudget'] })] });

    expect(await run(wanting(write('evict', 'a'), write('evict', 'b')))).toMatchObject({ end: 'refused' });
    expect(sent).toEqual(['a', 'b']);
  });

  it('lets the planner get round a name in use, with no retry', async () => {
    const { run, stored } = server({ a: [taken] });
    const first = write('create', 'a');
    const plan = (seen, _, { refusals }) =>
      wanting(refusals.get(writeId(first))?.status === 409 ? write('create', 'b') : first)(seen);

    expect(await run(plan)).toMatchObject({ end: 'settled' });
    expect(stored).toEqual(['b']);
  });

  it('retries a name in use that the planner still wants', async () => {
    expect(await server({ a: [taken] }).run(wanting(write('create', 'a')))).toMatchObject({ end: 'refused' });
  });

  it.each([
    [new KubeError(503, 'the webhook is down'), 503],
    [new KubeError(429, 'Too many requests', { retryAfterSeconds: 1 }), 429],
    [new ConnectionError('Cannot reach the API server'), 0],
  ])('lets the planner go on with other writes after: %s', async (error, code) => {
    const { run, sent } = server({ next: [error] });
    const plan = (stored, _, { refusals }) =>
      wanting(refusals.size > 0 ? write('patch', 'live') : write('create', 'next'))(stored);

    const outcome = await run(plan);

    expect(sent).toEqual(['next', 'live']);
    expect(outcome.end).toBe('refused');
    expect(outcome.refusals.get('create Pod/shop/next')).toMatchObject({ status: code, mayPass: true });
  });

  it('observes again before it follows an unanswered eviction with another', async () => {
    const { run, sent } = server({ a: [new ConnectionError('No answer')] });
    await run((_, __, { refusals }) => ({
      writes: refusals.size > 0 ? [] : [write('evict', 'a'), write('evict', 'b')],
    }));
    expect(sent).toEqual(['a']);
  });

  it('applies the writes of a plan that was made in spite of a fault, and asks for a retry', async () => {
    const { run, sent } = server();
    const trouble = 'The dry run got no answer';

    const outcome = await run((stored) => ({ ...wanting(write('patch', 'live'))(stored), trouble }));

    expect(sent).toEqual(['live']);
    expect(outcome).toMatchObject({ end: 'troubled', trouble });
  });

  it('ends at once when its credentials are refused', async () => {
    const error = new KubeError(401, 'Unauthorized');
    const { run, sent } = server({ a: [error] });

    expect(await run(wanting(write('evict', 'a'), status))).toMatchObject({ end: 'failed', error });
    expect(sent).toEqual(['a']);
  });

  it('reports a number that was stored otherwise, with no Event and no write that relies on it', async () => {
    const { run, kube, sent, events } = server();
    kube.jsonPatch = async () => ({ spec: { replicas: 3 } });
    const operations = [{ op: 'replace', path: '/spec/replicas', value: 10 }];
    const scale = write('edit', 'a', { operations, events: [event('Scaled')] });

    const outcome = await run(wanting(scale, write('patch', 'route'), status));

    expect(outcome.refusals.get(writeId(scale)).message).toMatch('spec.replicas was stored as 3, not the 10');
    expect([sent, events]).toEqual([['status'], []]);
  });
});

describe('limits', () => {
  it('does not send the same plan twice', async () => {
    const { run, sent } = server();
    expect(await run(() => ({ writes: [status] }))).toMatchObject({ end: 'repeated-plan' });
    expect(sent).toHaveLength(1);
  });

  it('stops a planner that always has more to do', async () => {
    const { run, sent } = server();
    const outcome = await run(({ length }) => ({ writes: [write('create', `p${length}`)] }));

    expect(outcome.end).toBe('pass-limit');
    expect(sent).toHaveLength(MAX_PASSES);
  });

  it('starts no write close to the deadline', async () => {
    const { run, sent } = server();
    const clock = () => new Date(sent.length * 25_000);

    const outcome = await run(wanting(write('patch', 'a'), write('patch', 'b'), status), { clock });

    expect(outcome.end).toBe('out-of-time');
    expect(sent).toEqual(['a', 'b']);
  });

  it('gives up on a request that would outlast the invocation', async () => {
    jest.useFakeTimers();
    const { run, kube } = server();
    kube.mergePatch = () => new Promise(() => {});

    const running = run(wanting(status));
    await jest.advanceTimersByTimeAsync(55_000);

    expect((await running).error.message).toMatch('ran out of time');
  });

  it('turns a planner that throws into an outcome', async () => {
    expect(await server().run((stored) => stored.no.such)).toMatchObject({ end: 'failed' });
  });
});

describe('calls', () => {
  const calls = ['good', 'bad'].map((id) => ({ id, call: id }));

  it('runs each once, after the writes, and gives the planner its result', async () => {
    const { run, sent } = server();
    const perform = async (call) => {
      sent.push(call);
      if (call === 'bad') throw new Error('no data');
      return 0.99;
    };
    const plan = jest.fn((stored) => ({ ...wanting(status)(stored), calls }));

    expect(await run(plan, { perform })).toMatchObject({ end: 'settled' });
    expect(sent).toEqual(['status', 'good', 'bad']);
    expect(Object.fromEntries(plan.mock.lastCall[2].calls)).toEqual({
      good: { ok: true, value: 0.99 },
      bad: { ok: false, error: 'no data' },
    });
  });

  it('runs none when the write before them is refused', async () => {
    const perform = jest.fn();
    await server({ status: [forbidden] }).run(() => ({ writes: [status], calls }), { perform });
    expect(perform).not.toHaveBeenCalled();
  });

  const hanging = (call) => (call === 'good' ? Promise.resolve(1) : new Promise(() => {}));

  it('records each result as its call ends, and still waits for the slow one', async () => {
    jest.useFakeTimers();
    const { run, stored } = server();
    const plan = (seen, _, results) => ({
      ...wanting(...[...results.calls.keys()].map((id) => write('patch', id)))(seen),
      calls,
    });

    const running = run(plan, { perform: hanging });
    await jest.advanceTimersByTimeAsync(0);
    expect(stored).toEqual(['good']);

    await jest.advanceTimersByTimeAsync(45_000);
    expect(await running).toMatchObject({ end: 'settled' });
    expect(stored).toEqual(['good', 'bad']);
  });

  it('obeys a command that comes during a call, and stops the call', async () => {
    jest.useFakeTimers();
    const { run, stored } = server();
    const perform = jest.fn(hanging);
    const plan = (seen) => (seen.includes('abort') ? wanting(status)(seen) : { writes: [], calls });

    const running = run(plan, { perform });
    await jest.advanceTimersByTimeAsync(10_000);
    stored.push('abort');
    await jest.advanceTimersByTimeAsync(LOOK_AGAIN_MS);

    expect(await running).toMatchObject({ end: 'settled' });
    expect(stored).toEqual(['abort', 'status']);
    expect(perform.mock.calls.map(([, { signal }]) => signal.aborted)).toEqual([true, true]);
  });

  it('has passes enough for more results than the pass limit', async () => {
    jest.useFakeTimers();
    const { run, stored } = server();
    const many = Array.from({ length: 2 * MAX_PASSES }, (_, n) => ({ id: `m${n}`, call: n }));
    const plan = (seen, _, results) => ({
      ...wanting(...[...results.calls.keys()].map((id) => write('patch', id)))(seen),
      calls: many,
    });

    const running = run(plan, { perform: (n) => new Promise((resolve) => setTimeout(resolve, n * 100)) });
    await jest.advanceTimersByTimeAsync(10_000);

    expect(await running).toMatchObject({ end: 'settled' });
    expect(stored).toHaveLength(many.length);
  });

  it('cuts a hung call short, in time to record that', async () => {
    jest.useFakeTimers();
    const { run, stored } = server();
    const plan = (seen, _, results) =>
      results.calls.size > 0 ? wanting(status)(seen) : { writes: [], calls };

    const running = run(plan, { perform: () => new Promise(() => {}) });
    await jest.advanceTimersByTimeAsync(45_000);

    expect(await running).toMatchObject({ end: 'settled' });
    expect(stored).toEqual(['status']);
  });
});

describe('Events', () => {
  const announced = (name: string) => write('patch', name, { events: [event(name)] });

  it('records only those of writes that succeeded', async () => {
    const { run, events } = server({ b: [forbidden] });
    await run(wanting(announced('a'), announced('b')));

    expect(events).toMatchObject([
      {
        reason: 'a',
        involvedObject: { name: 'web', uid: 'u' },
        source: { component: 'rollouts-controller' },
      },
    ]);
  });

  it('sends a notice once in an invocation, and under the same name in the next', async () => {
    const { run, events } = server();
    const plan = (id) => (stored) => ({ ...wanting(status)(stored), notices: [{ ...event('Ignored'), id }] });
    for (const id of ['one', 'one', 'two']) await run(plan(id));

    const names = events.map(({ metadata }) => metadata.name);
    expect(names).toEqual([names[0], names[0], expect.not.stringMatching(names[0])]);
  });

  it('holds up no write, but is awaited', async () => {
    const { run, kube, stored } = server();
    let storedBeforeReply;
    kube.create = async () => {
      await new Promise(setImmediate);
      storedBeforeReply = [...stored];
    };

    await run(wanting(announced('a'), status));

    expect(storedBeforeReply).toEqual(['a', 'status']);
  });

  it.each([
    { error: forbidden, reports: 1 },
    { error: taken, reports: 0 },
  ])('does not fail the reconcile on $error.status', async ({ error, reports }) => {
    const { run, kube } = server();
    kube.create = () => Promise.reject(error);
    const eventLost = jest.fn();

    expect(await run(wanting(announced('a')), { observer: { eventLost } })).toMatchObject({ end: 'settled' });
    expect(eventLost).toHaveBeenCalledTimes(reports);
  });
});
