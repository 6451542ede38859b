import { statusOf } from './lifecycle.ts';

const SINCE = Date.parse('2030-01-01T12:00:00Z');
const DELETED = { deletionTimestamp: '2030-01-01T12:00:30Z' };

function aPod({ image = 'shop:v1', asks = {}, spec = {}, metadata = {}, status = {} }: any = {}): any {
  const annotations = Object.fromEntries(
    Object.entries(asks).map(([name, value]) => [`sandbox.towpath.dev/${name}`, value]),
  );
  return {
    metadata: { name: 'shop', annotations, ...metadata },
    spec: { restartPolicy: 'Always', containers: [{ name: 'shop', image }], ...spec },
    status: { phase: 'Pending', ...status },
  };
}

const statusAfter = (seconds, pod) =>
  statusOf(pod, { address: '198.18.1.1', since: SINCE, deletedAt: SINCE }, SINCE + seconds * 1000);

function after(seconds, pod) {
  const { status, until } = statusAfter(seconds, pod);
  const { state, restartCount } = status.containerStatuses![0] as any;
  return {
    phase: status.phase,
    ready: status.conditions!.find(({ type }) => type === 'Ready')!.status === 'True',
    ...state.waiting,
    exitCode: state.terminated?.exitCode,
    restarts: restartCount,
    until: until && (until - SINCE) / 1000,
  };
}

describe('a simulated pod', () => {
  it('runs and is ready at once, and stays so', () => {
    expect(after(0, aPod())).toMatchObject({ phase: 'Running', ready: true, until: undefined });
  });

  it('waits for its start delay', () => {
    const pod = aPod({ asks: { 'start-seconds': '1.5' } });
    expect(after(1, pod)).toMatchObject({ phase: 'Pending', reason: 'ContainerCreating', until: 1.5 });
    expect(after(1.5, pod)).toMatchObject({ phase: 'Running', ready: true });
  });

  it('runs for a while before it is ready, if its probe is slow', () => {
    const pod = aPod({ asks: { 'start-seconds': '1', 'ready-seconds': '2' } });
    expect(after(1, pod)).toMatchObject({ phase: 'Running', ready: false, until: 3 });
    expect(after(3, pod)).toMatchObject({ ready: true, until: undefined });
  });

  it('follows a script, where neither tag nor annotation says otherwise', () => {
    const placement = { address: '198.18.1.1', since: SINCE, script: () => ({ 'start-seconds': 2 }) };
    const pods = [aPod(), aPod({ image: 'shop:slow' }), aPod({ asks: { 'start-seconds': '1' } })];
    expect(pods.map((pod) => statusOf(pod, placement, SINCE).until! - SINCE)).toEqual([2000, 5000, 1000]);
  });

  it.each([
    ['shop:v2-slow', { phase: 'Pending', until: 5 }],
    ['shop:v2-unready', { phase: 'Running', ready: false }],
    ['localhost:5000/shop:unpullable@sha256:00', { phase: 'Pending', reason: 'ImagePullBackOff' }],
    ['shop:1.2.failing', { ready: false, reason: 'CrashLoopBackOff' }],
    ['unready:5000/slow/failing', { ready: true }],
    ['shop:slowly-constructor', { ready: true }],
  ])('reads the tag of %s', (image, expected) => {
    expect(after(0, aPod({ image }))).toMatchObject(expected);
  });

  it('lets an annotation outrank its tag', () => {
    expect(after(0, aPod({ image: 'shop:unready', asks: { ready: 'true' } })).ready).toBe(true);
  });

  it.each([
    [{ 'start-seconds': '2m' }, 'sandbox.towpath.dev/start-seconds is "2m", but must be a number of seconds'],
    [
      { 'exit-code': '256' },
      'sandbox.towpath.dev/exit-code is "256", but must be a whole number from 0 to 255',
    ],
    [{ 'error-rate': '30' }, 'sandbox.towpath.dev/error-rate is "30", but must be a number from 0 to 1'],
    [{ ready: 'no' }, 'sandbox.towpath.dev/ready is "no", but must be "true" or "false"'],
    [{ redy: 'false' }, 'sandbox.towpath.dev/redy is not one of: start-seconds,'],
  ])('does not start with %j, and says why', (asks, message) => {
    expect(after(0, aPod({ asks }))).toMatchObject({
      reason: 'CreateContainerConfigError',
      message: expect.stringContaining(message),
    });
  });

  it.each([
    ['Never', {}, { phase: 'Succeeded', exitCode: 0 }],
    ['Never', { 'exit-code': '3' }, { phase: 'Failed', exitCode: 3 }],
    ['OnFailure', {}, { phase: 'Succeeded', exitCode: 0 }],
    ['OnFailure', { 'exit-code': '3' }, { phase: 'Running', reason: 'CrashLoopBackOff' }],
    ['Always', { 'exit-code': '0' }, { phase: 'Running', reason: 'CrashLoopBackOff' }],
  ])('ends its run under restartPolicy %s with %j', (restartPolicy, asks, expected) => {
    const pod = aPod({ asks: { 'run-seconds': '2', ...asks }, spec: { restartPolicy } });
    expect(after(1, pod)).toMatchObject({ phase: 'Running', ready: true, until: 2 });
    expect(after(2, pod)).toMatchObject({ ready: false, ...expected });
  });

  it('restarts ever more slowly while it crashes', () => {
    const seen = [0, 1, 3, 7].map((seconds) => after(seconds, aPod({ image: 'shop:failing' })));
    expect(seen.map(({ restarts, until }) => [restarts, until])).toEqual([
      [0, 1],
      [1, 3],
      [2, 7],
      [3, 15],
    ]);
  });

  it('ends as if by SIGTERM when it is deleted', () => {
    const pod = aPod({ metadata: DELETED, status: { phase: 'Running' } });
    expect(after(1, pod)).toMatchObject({ phase: 'Failed', exitCode: 143, ready: false });
  });

  it.each([
    ['its tag', { image: 'shop:v1-graceful' }],
    ['an annotation', { asks: { 'stop-seconds': '3' } }],
    [
      'a preStop sleep',
      { spec: { containers: [{ image: 'shop', lifecycle: { preStop: { sleep: { seconds: 3 } } } }] } },
    ],
    [
      'its grace period',
      { asks: { 'stop-seconds': '60' }, metadata: { ...DELETED, deletionGracePeriodSeconds: 3 } },
    ],
  ])('runs on after its deletion for as long as %s says', (_source, parts) => {
    const pod = aPod({ metadata: DELETED, status: { phase: 'Running' }, ...parts });
    expect(after(2, pod)).toMatchObject({ phase: 'Running', ready: true, until: 3 });
    expect(after(3, pod)).toMatchObject({ phase: 'Failed', exitCode: 143 });
  });

  it('can fail its probe while it runs on', () => {
    const asks = { 'stop-seconds': '3', 'ready-while-stopping': 'false' };
    expect(after(1, aPod({ asks }))).toMatchObject({ ready: true });
    const pod = aPod({ metadata: DELETED, status: { phase: 'Running' }, asks });
    expect(after(2, pod)).toMatchObject({ phase: 'Running', ready: false, until: 3 });
  });

  it('claims no start when it is deleted before it ran', () => {
    const { status } = statusAfter(1, aPod({ image: 'shop:unpullable', metadata: DELETED }));
    expect([status.phase, status.containerStatuses![0]!.state]).toEqual([
      'Failed',
      { terminated: { exitCode: 137, reason: 'ContainerStatusUnknown' } },
    ]);
  });

  it('is ready only once its readiness gates are open', () => {
    const spec = { readinessGates: [{ conditionType: 'example.com/registered' }] };
    const status = { conditions: [{ type: 'example.com/registered', status: 'True' }] };
    expect(after(0, aPod({ spec })).ready).toBe(false);
    expect(after(0, aPod({ spec, status })).ready).toBe(true);
  });

  it('keeps the time at which it became ready, from which minReadySeconds counts', () => {
    const { status } = statusAfter(0, aPod());
    expect(statusAfter(60, aPod({ status })).status).toEqual(status);
  });
});

describe('a simulated pod with init containers', () => {
  const init = (tag) => ({ name: 'init', image: `init:${tag}` });
  const sidecar = (tag) => ({ name: 'sidecar', image: `sidecar:${tag}`, restartPolicy: 'Always' });

  function seen(seconds, initContainers, restartPolicy = 'Always') {
    const pod = aPod({ spec: { initContainers, restartPolicy } });
    const { initContainerStatuses, conditions } = statusAfter(seconds, pod).status as any;
    return {
      ...after(seconds, pod),
      initialized: conditions.find(({ type }) => type === 'Initialized').status === 'True',
      init: initContainerStatuses.map(
        ({ state }) => (state.waiting ?? state.terminated)?.reason ?? 'Running',
      ),
    };
  }

  it('runs once they have completed, beside its sidecars', () => {
    expect(seen(0, [init('v1'), sidecar('v1')])).toMatchObject({
      ready: true,
      initialized: true,
      init: ['Completed', 'Running'],
    });
  });

  it.each([
    [init('failing'), 'CrashLoopBackOff'],
    [init('unpullable'), 'ImagePullBackOff'],
    [sidecar('failing'), 'CrashLoopBackOff'],
    [sidecar('unpullable'), 'ImagePullBackOff'],
  ])('starts nothing after %j', (broken, reason) => {
    expect(seen(10, [broken, init('v1')])).toMatchObject({
      phase: 'Pending',
      reason: 'PodInitializing',
      ready: false,
      initialized: false,
      init: [reason, 'PodInitializing'],
    });
  });

  it('waits for each in turn', () => {
    const slow = [init('slow'), sidecar('slow')];
    expect(seen(6, slow)).toMatchObject({ init: ['Completed', 'ContainerCreating'], until: 10 });
    expect(seen(10, slow).ready).toBe(true);
  });

  it('runs but is not ready while a sidecar is not', () => {
    expect(seen(0, [sidecar('unready')])).toMatchObject({ phase: 'Running', ready: false });
  });

  it('fails with an init container if it is never restarted, but restarts a sidecar even then', () => {
    expect(seen(0, [init('failing')], 'Never')).toMatchObject({ phase: 'Failed', init: ['Error'] });
    expect(seen(0, [sidecar('failing')], 'Never')).toMatchObject({
      phase: 'Pending',
      init: ['CrashLoopBackOff'],
    });
  });

  it('ends its sidecars when its work is done', () => {
    expect(seen(0, [sidecar('v1')], 'Never')).toMatchObject({ phase: 'Succeeded', init: ['Completed'] });
  });
});
