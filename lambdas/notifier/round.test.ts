import { createHash } from 'node:crypto';
import { STUCK_MS } from '../../shared/notify/triggers.ts';
import { serve } from '../../test/support/http-server.ts';
import { notifierBench } from '../../test/support/notifier-bench.ts';
import { GIVE_UP_MS } from './round.ts';

let answer: (response: any, path: string) => unknown;
const hook = await serve(({ url }, response) => answer(response, url!));
beforeEach(() => {
  hook.requests.length = 0;
  answer = () => ({});
});
afterAll(hook.stop);

const services = {
  'service.webhook.a': { url: `${hook.url}/a` },
  'service.webhook.b': { url: `${hook.url}/b` },
};
const saying = (body: string) => ({ webhook: { a: { method: 'POST', body } } });
const bodies = () => hook.requests.map(({ body }) => body);
const triggers = () => bodies().map((body) => JSON.parse(body).trigger);
const paused = { reason: 'RolloutPaused', transition: 'paused' };

describe('a subscription', () => {
  it('with no template gets what, which version, which step, why, and the command', async () => {
    const bench = notifierBench(services, { 'on-rollout-paused.a': '' });
    await bench.tell({
      ...paused,
      message: 'Paused for a step',
      summary: { step: '2/3', next: [{ verb: 'promote' }] },
    });
    await bench.tell({ reason: 'RolloutUpdated' });

    expect(bodies().map((body) => JSON.parse(body).text.split('\n'))).toEqual([
      [
        'Rollout shop/web is paused',
        'Version: 2-abc (web:v2)',
        'Step: 2/3',
        'Why: Paused for a step',
        'Run: towpath explain rollout.argoproj.io/web -n shop, or towpath promote rollout.argoproj.io/web -n shop',
      ],
    ]);
    expect(bench.mailbox.row.size).toBe(0);
  });

  it.each([
    [
      'by default, with a selector',
      {
        subscriptions: [
          { recipients: ['a'], triggers: ['on-rollout-paused'], selector: 'team in (a, b),!x' },
        ],
      },
      {},
      1,
    ],
    [
      'not if the selector misses',
      { subscriptions: [{ recipients: ['a'], triggers: ['on-rollout-paused'], selector: 'team!=a' }] },
      {},
      0,
    ],
    ['to the default triggers', { defaultTriggers: ['on-rollout-paused'] }, { a: '' }, 1],
    [
      "to a service's own default triggers",
      { defaultTriggers: ['on-rollout-paused'], 'defaultTriggers.a': ['on-x'] },
      { a: '' },
      0,
    ],
    ['for each recipient', {}, { 'on-rollout-paused.a': 'x; y;' }, 2],
    [
      'once, if it is made twice',
      { defaultTriggers: ['on-rollout-paused'] },
      { a: 'x', 'on-rollout-paused.a': 'x' },
      1,
    ],
  ])('is served %s', async (_, keys, wanted, count) => {
    await notifierBench({ ...services, ...keys }, wanted).tell(paused);
    expect(hook.requests).toHaveLength(count);
  });

  it('can be a list in one annotation', async () => {
    const bench = notifierBench(services, {});
    bench.object.metadata.annotations['notifications.argoproj.io/subscriptions'] =
      '- trigger: [on-release-paused]\n  destinations:\n  - {service: a, recipients: [x]}\n  - {service: b, recipients: [x]}';
    await bench.tell(paused);
    expect(hook.requests.map(({ url }) => url!).sort()).toEqual(['/a', '/b']);
  });

  it("is served by a namespace's own setup, which sees none of the other's secrets", async () => {
    const trigger = {
      'trigger.on-rollout-paused': [{ send: ['t'] }],
      'template.t': saying('{{.secrets.token}}'),
    };
    const own = { ...trigger, 'service.webhook.a': { url: `${hook.url}/$token` } };
    await notifierBench(services, { 'on-rollout-paused.a': '' }, { own, secrets: { token: 'hunter2' } }).tell(
      paused,
    );
    expect(hook.requests.map(({ url, body }) => [url, body])).toEqual([['/$token', '<no value>']]);
  });

  it.each([
    [{ 'service.opsgenie.a': {} }, /the service opsgenie is not served/],
    [{ 'service.webhook.a': 'url: [' }, /service.webhook.a in ConfigMap .*: not YAML/],
    [{ 'service.webhook.a': 'url: &a [*a]' }, /not YAML/],
    [{ 'service.webhook.a': '['.repeat(50_000) }, /not YAML/],
    [{ 'trigger.on-rollout-paused': Array.from({ length: 101 }, () => ({ send: [] })) }, /<=100/],
    [{ 'service.webhook.a': {} }, /the service a in .*: url/],
    [{ 'trigger.on-rollout-paused': [{ send: ['none'] }] }, /no template named none/],
    [{ 'trigger.on-rollout-paused': [{ when: '1 +', send: [] }] }, /trigger.on-rollout-paused in .*when/],
    [
      { 'trigger.on-rollout-paused': [{ send: ['t'] }], 'template.t': saying('{{env "A"}}') },
      /template.t .*no function "env"/,
    ],
    [
      { 'trigger.on-rollout-paused': [{ send: ['t'] }], 'template.t': { webhook: { a: { path: '../b' } } } },
      /leads out/,
    ],
  ])('that cannot be served is reported at once: %j', async (keys, problem) => {
    const bench = notifierBench({ ...services, ...keys }, { 'on-rollout-paused.a': '' });
    expect(await bench.tell(paused)).toBeUndefined();
    expect([bench.problems, bodies()]).toEqual([[expect.stringMatching(problem)], []]);
  });
});

describe('a trigger with a condition', () => {
  const when = 'rollout.status.phase == "Degraded"';
  const benchWith = (condition: object) =>
    notifierBench(
      {
        ...services,
        'trigger.on-bad': [{ when, send: ['t'], ...condition }],
        'template.t': saying('{{.rollout.status.revision}}'),
      },
      { 'on-bad.a': 'x' },
    );
  async function play(bench, states: string) {
    for (const [phase, revision] of states.split(' ').map((state) => state.split(':'))) {
      bench.object.status = phase === 'none' ? undefined : { phase, revision };
      await bench.tell();
    }
    return bodies();
  }
  const STATES = 'none Degraded:1 Degraded:1 Healthy:1 Degraded:1 Degraded:2';

  it('fires each time that it comes to hold', async () => {
    expect(await play(benchWith({}), STATES)).toEqual(['1', '1']);
  });

  it('fires once for each value of oncePer', async () => {
    expect(await play(benchWith({ oncePer: 'rollout.status.revision' }), STATES)).toEqual(['1', '2']);
  });

  it('does not repeat what Argo has told', async () => {
    const bench = benchWith({ oncePer: 'rollout.status.revision' });
    const key = `1:on-bad:[0].${createHash('sha1').update(when).digest('base64url')}:a:x`;
    bench.object.metadata.annotations['notified.notifications.argoproj.io'] = JSON.stringify({ [key]: 1 });
    expect(await play(bench, STATES)).toEqual(['2']);
  });

  it("has Argo's functions of time", async () => {
    const bench = benchWith({ when: 'time.Now().Sub(time.Parse("2030-01-01T12:00:00Z")).Minutes() >= 5' });
    expect(await play(bench, 'Paused:1')).toEqual([]);
    bench.now += 300_000;
    expect(await play(bench, 'Paused:2')).toEqual(['2']);
  });
});

describe('our own triggers', () => {
  const ours = ['stuck', 'invalid', 'held', 'waiting-for-approval'].map((what) => [
    `on-release-${what}.a`,
    '',
  ]);
  const hold = (kind: string) => ({ state: 'held', hold: { kind, message: 'so' } });

  it('each fire once for a state', async () => {
    const bench = notifierBench(services, Object.fromEntries(ours));
    const queued = { ...hold('Queued'), state: 'moving' };
    for (const summary of [
      { fault: 'invalid' },
      queued,
      hold('Frozen'),
      hold('AwaitingApproval'),
      { fault: 'stuck' },
    ]) {
      await bench.tell({ summary });
      await bench.tell({ summary });
    }
    expect(triggers()).toEqual(
      ['invalid', 'held', 'waiting-for-approval', 'stuck'].map((what) => `on-release-${what}`),
    );
  });

  it.each([
    [{}, ['on-release-stuck']],
    [{ isTimed: true }, []],
    [{ summary: { pods: '2/4' } }, []],
  ])('take half an hour with no change and no timer for stuck: %j', async (later, expected) => {
    const bench = notifierBench(services, Object.fromEntries(ours));
    await bench.tell();
    bench.now += STUCK_MS;
    await bench.tell(later);
    expect(triggers()).toEqual(expected);
  });
});

describe('a service that fails', () => {
  const both = { 'on-rollout-paused.a': '', 'on-rollout-aborted.a': '', 'on-rollout-aborted.b': '' };

  it('is tried again in order with the same id, and holds up no other', async () => {
    answer = (response, path) => (path === '/a' ? response.writeHead(503).end() : {});
    const bench = notifierBench(services, both);
    expect(await bench.tell(paused)).toBe(5);
    await bench.tell({ reason: 'RolloutAborted' });
    answer = () => ({});
    bench.now += 5000;
    expect(await bench.run()).toBeUndefined();

    expect(hook.requests.map(({ url }, index) => `${url} ${triggers()[index]}`)).toEqual([
      '/a on-rollout-paused',
      '/b on-rollout-aborted',
      '/a on-rollout-paused',
      '/a on-rollout-aborted',
    ]);
    const ids = hook.requests.map(({ headers }) => headers['towpath-notification-id']);
    expect([ids[0] === ids[2], new Set(ids).size, bench.mailbox.row.size]).toEqual([true, 3, 0]);
  });

  it.each(['90', 'Tue, 01 Jan 2030 12:01:30 GMT'])(
    'is left alone for its Retry-After of %s',
    async (after) => {
      answer = (response) => response.writeHead(429, { 'retry-after': after }).end();
      const bench = notifierBench(services, both);
      expect(await bench.tell(paused)).toBeCloseTo(90, 1);
      bench.now += 89_000;
      await bench.run();
      expect(hook.requests).toHaveLength(1);
    },
  );

  it('is given up on after an hour, in words that hold no secret', async () => {
    answer = (response) => response.writeHead(500).end('bad token hunter2');
    const bench = notifierBench(services, both, { secrets: { token: 'hunter2\n' } });
    const start = bench.now;
    for (let wait = await bench.tell(paused); wait; wait = await bench.run()) bench.now += wait * 1000;

    expect(bench.now - start).toBeGreaterThan(GIVE_UP_MS);
    expect(hook.requests).toHaveLength(12);
    expect([bench.lost, bench.problems]).toEqual([
      1,
      ['Could not send on-rollout-paused to a: it answered 500: bad token (secret)'],
    ]);
  });

  it('or that outbound forbids, is not called', async () => {
    const bench = notifierBench(services, both, { settings: { outbound: { allow: ['example.com'] } } });
    await bench.post(paused);
    bench.now += 2 * GIVE_UP_MS;
    await bench.run();
    expect([bodies(), bench.problems]).toEqual([[], [expect.stringContaining('outbound.allow')]]);
  });
});

it('sends a bulletin once, though it comes again', async () => {
  const bench = notifierBench(services, { 'on-rollout-paused.a': '' });
  await bench.tell({ ...paused, id: 'same' });
  await bench.tell({ ...paused, id: 'same' });
  expect(hook.requests).toHaveLength(1);
});
