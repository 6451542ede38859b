import { generateKeyPairSync, verify } from 'node:crypto';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { SMTPServer } from 'smtp-server';
import { createAuthority } from '../../../infra/local/cluster/credentials.ts';
import { serve } from '../../../test/support/http-server.ts';
import { notifierBench } from '../../../test/support/notifier-bench.ts';

let answer: (request: any, response: any) => unknown;
const vendor = await serve((request, response) => answer(request, response));
beforeEach(() => (vendor.requests.length = 0));
afterAll(vendor.stop);

const tls = await (await createAuthority()).issueServer();
const NASTY = '<!channel> "a" & [b](http://c)\r\nBcc: d@example.com';
const news = { reason: 'RolloutAborted', transition: 'aborted', changeCause: NASTY };
const sent = () =>
  vendor.requests.map(({ method, url, body }) => [`${method} ${url}`, body && JSON.parse(body)]);

function benchFor(type: string, options: object, template?: object, more: object = {}, recipient = 'ops') {
  const keys = template && { 'trigger.on-rollout-aborted': [{ send: ['t'] }], 'template.t': template };
  return notifierBench(
    { [`service.${type}`]: options, ...keys },
    { [`on-rollout-aborted.${type}`]: recipient },
    more,
  );
}

describe('Slack', () => {
  const slack = (template?: object) =>
    benchFor('slack', { token: '$token', apiUrl: `${vendor.url}/api/`, icon: ':ship:' }, template, {
      secrets: { token: 'xoxb-1\n' },
    });
  beforeEach(() => (answer = () => ({ ok: true, channel: 'C1', ts: `1.${vendor.requests.length}` })));

  it("keeps the cluster's text as text, and the template's markup as markup", async () => {
    const attachments = '[{"title": "{{.release.changeCause}}"}]';
    await slack({ message: '<@U1> {{.release.changeCause}}', slack: { attachments } }).tell(news);
    await slack().tell(news);

    const escaped = NASTY.replace('<!channel>', '&lt;!channel&gt;');
    expect(sent()).toEqual([
      [
        'POST /api/chat.postMessage',
        { channel: 'ops', icon_emoji: ':ship:', text: `<@U1> ${escaped}`, attachments: [{ title: escaped }] },
      ],
      [
        'POST /api/chat.postMessage',
        expect.objectContaining({ text: expect.stringContaining(`Change: ${escaped}`) }),
      ],
    ]);
    expect(vendor.requests[0]!.headers.authorization).toBe('Bearer xoxb-1');
  });

  const [reply, update] = [
    ['POST /api/chat.postMessage', { channel: 'ops', thread_ts: '1.1', reply_broadcast: true }],
    ['POST /api/chat.update', { channel: 'C1', ts: '1.1', text: 'hi' }],
  ];
  it.each([
    ['Post', [reply]],
    ['Update', [update]],
    ['PostAndUpdate', [update, reply]],
  ])('follows a thread with the policy %s', async (deliveryPolicy, later) => {
    const bench = slack({
      message: 'hi',
      slack: { groupingKey: '{{.release.version}}', notifyBroadcast: true, deliveryPolicy },
    });
    await bench.tell(news);
    await bench.tell(news);
    expect(sent()).toMatchObject([['POST /api/chat.postMessage', {}], ...later]);
    expect(sent()[0]![1]).not.toHaveProperty('thread_ts');
  });

  it.each([
    ['channel_not_found', undefined, 1],
    ['internal_error', 5, 0],
  ])('reads the error %s in a reply with status 200', async (error, wait, lost) => {
    answer = () => ({ ok: false, error });
    const bench = slack();
    expect([await bench.tell(news), bench.lost]).toEqual([wait, lost]);
  });
});

describe('Teams', () => {
  const teams = (template?: object) => benchFor('teams', { recipientUrls: { ops: vendor.url } }, template);

  it('gets a message card from a template, and an adaptive card without', async () => {
    answer = (_, response) => response.writeHead(202).end();
    await teams({
      message: 'hi',
      teams: { title: 'T', facts: '[{"name": "Why", "value": "{{.release.changeCause}}"}]' },
    }).tell(news);
    await teams().tell(news);

    const [card, plain] = sent().map(([, body]) => body);
    expect(card).toMatchObject({ '@type': 'MessageCard', title: 'T', text: 'hi' });
    expect(card.sections[0].facts[0].value).toMatch(/^&lt;!channel&gt; "a" & \[b\]&#40;/);
    expect(plain.attachments[0].content.body[2].inlines).toMatchObject([
      { type: 'TextRun', text: `Change: ${NASTY}` },
    ]);
  });

  it.each([
    ['1', undefined, 0],
    ['Microsoft Teams endpoint returned HTTP error 429', 5, 0],
    ['Microsoft Teams endpoint returned HTTP error 413', undefined, 1],
  ])('reads "%s" in a reply with status 200', async (said, wait, lost) => {
    answer = (_, response) => response.end(said);
    const bench = teams();
    expect([await bench.tell(news), bench.lost]).toEqual([wait, lost]);
  });
});

describe('PagerDuty', () => {
  const overrides = { 'https://events.pagerduty.com': vendor.url, 'https://api.pagerduty.com': vendor.url };
  const more = { settings: { outbound: { overrides } } };

  it('gets an event with a key that is the same on every try', async () => {
    answer = (_, response) => response.writeHead(vendor.requests.length === 1 ? 429 : 202).end();
    const bench = benchFor('pagerdutyv2', { serviceKeys: { ops: 'key' } }, undefined, more);
    bench.now += (await bench.tell(news))! * 1000 + 5000;
    await bench.run();

    const payload = { summary: 'Rollout shop/web is aborted', severity: 'error', source: 'shop/web' };
    const event = {
      routing_key: 'key',
      event_action: 'trigger',
      dedup_key: expect.stringMatching(/^\w{32}$/),
      payload,
    };
    expect(sent()).toMatchObject([['POST /v2/enqueue', event], sent()[0]]);
  });

  it('gets an incident, waits out its limit, and takes a duplicate for success', async () => {
    answer = (_, response) => response.writeHead(429, { 'ratelimit-reset': '40' }).end();
    const bench = benchFor(
      'pagerduty',
      { token: 't', from: 'a@example.com' },
      { pagerduty: { title: 'T', urgency: 'high' } },
      more,
    );
    expect(await bench.tell(news)).toBe(40);
    answer = (_, response) =>
      response.writeHead(400).end('Open incident with matching dedup key already exists');
    bench.now += 40_000;

    expect([await bench.run(), bench.lost]).toEqual([undefined, 0]);
    expect(sent()[1]).toMatchObject([
      'POST /incidents',
      { incident: { title: 'T', urgency: 'high', service: { id: 'ops' } } },
    ]);
    expect(vendor.requests[1]!.headers).toMatchObject({
      authorization: 'Token token=t',
      from: 'a@example.com',
    });
  });
});

describe('GitHub', () => {
  const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const secrets = { key: privateKey.export({ type: 'pkcs1', format: 'pem' }) };
  const github = (part: object) =>
    benchFor(
      'github',
      { appID: 1, installationID: 2, privateKey: '$key', enterpriseBaseURL: vendor.url },
      {
        message: 'x'.repeat(200),
        github: { repoURLPath: 'git@example.com:shop/web.git', revisionPath: 'abc', ...part },
      },
      { secrets },
    );

  it('signs in as an app, and sets a status, a deployment, a comment and a check', async () => {
    const replies = {
      access_tokens: { token: 'granted' },
      pulls: [{ id: 1, number: 7 }],
      comments: [{ id: 9, body: 'a <!-- argocd-notifications tag -->' }],
    };
    answer = ({ method, url }) =>
      replies[url.replace(/\?.*/, '').replace(/.*\//, '')] ?? (method === 'GET' ? [] : { id: 5 });
    const bench = github({
      status: { state: 'failure', label: 'canary' },
      deployment: { state: 'failure', environment: 'prod', requiredContexts: [] },
      pullRequestComment: { content: 'Aborted', commentTag: 'tag' },
      checkRun: { name: 'canary', conclusion: 'failure' },
    });
    await bench.tell(news);

    const repository = '/api/v3/repos/shop/web';
    expect(sent()).toMatchObject([
      ['POST /api/v3/app/installations/2/access_tokens', {}],
      [
        `POST ${repository}/statuses/abc`,
        { state: 'failure', context: 'canary', description: `${'x'.repeat(137)}...` },
      ],
      [`GET ${repository}/deployments?ref=abc&environment=prod`, ''],
      [`POST ${repository}/deployments`, { ref: 'abc', required_contexts: [] }],
      [`POST ${repository}/deployments/5/statuses`, { state: 'failure' }],
      [`GET ${repository}/commits/abc/pulls`, ''],
      [`GET ${repository}/issues/7/comments?per_page=100&page=1`, ''],
      [`PATCH ${repository}/issues/comments/9`, { body: expect.stringMatching(/^Aborted\n<!--/) }],
      [`POST ${repository}/check-runs`, { name: 'canary', head_sha: 'abc' }],
    ]);
    const [app, installation] = vendor.requests.map(({ headers }) =>
      headers.authorization!.slice('Bearer '.length),
    );
    const [header, claims, signature] = app!.split('.');
    expect(
      verify('sha256', Buffer.from(`${header}.${claims}`), publicKey, Buffer.from(signature!, 'base64url')),
    ).toBe(true);
    expect([JSON.parse(Buffer.from(claims!, 'base64url').toString()).iss, installation]).toEqual([
      '1',
      'granted',
    ]);
  });

  it.each([
    [{ 'retry-after': '30' }, 30],
    [
      {
        'x-ratelimit-remaining': '0',
        'x-ratelimit-reset': String(Date.parse('2030-01-01T12:10:00Z') / 1000),
      },
      600,
    ],
    [{}, 60],
  ])('waits out a limit with the headers %j', async (headers, seconds) => {
    answer = (_, response) => response.writeHead(403, headers).end('a secondary rate limit');
    expect(await github({ status: { state: 'failure' } }).tell(news)).toBeCloseTo(seconds, 1);
  });

  it.each([{ repoURLPath: 'https://example.com/shop/..' }, { revisionPath: '{{.app.revision}}' }])(
    'refuses %j',
    async (part) => {
      const bench = github(part);
      await bench.tell(news);
      expect([bench.lost, sent()]).toEqual([1, []]);
    },
  );
});

describe('email', () => {
  const mails: { to: string[]; user?: string; isSecure: boolean; raw: string }[] = [];
  const server = new SMTPServer({
    ...tls,
    authOptional: true,
    disableReverseLookup: true,
    onAuth: ({ username }, _, done) => done(null, { user: username }),
    onRcptTo: ({ address }, _, done) =>
      done(/^\d/.test(address) ? Object.assign(new Error('no'), { responseCode: parseInt(address) }) : null),
    onData(stream, { envelope, user, secure: isSecure }, done) {
      void text(stream).then((raw) =>
        done(null, mails.push({ to: envelope.rcptTo.map(({ address }) => address), user, isSecure, raw })),
      );
    },
  });
  beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
  beforeEach(() => (mails.length = 0));
  afterAll(() => new Promise((resolve) => server.close(resolve)));
  const email = (options: object, to: string, template?: object, more?: object) =>
    benchFor(
      'email',
      {
        host: '127.0.0.1',
        port: server.server.address().port,
        from: 'towpath@example.com',
        insecure_skip_verify: true,
        ...options,
      },
      template,
      more,
      to,
    );

  it('goes over TLS, and no text can add a header or a tag', async () => {
    const template = {
      email: { subject: '{{.release.changeCause}}', body: '<b>{{.release.changeCause | trunc 16}}</b>' },
    };
    await email(
      { username: 'me', password: 'pw', html: true },
      'a@example.com, b@example.com',
      template,
    ).tell(news);

    expect(mails).toMatchObject([{ to: ['a@example.com', 'b@example.com'], user: 'me', isSecure: true }]);
    const [headers, body] = mails[0]!.raw.split('\r\n\r\n');
    expect(headers).toMatch(/^Subject: /m);
    expect(headers).not.toMatch(/^Bcc|lt;/m);
    expect(body).toContain('<b>&lt;!channel&gt;</b>');
  });

  it.each([
    ['451@example.com', 5, 0],
    ['550@example.com', undefined, 1],
    ['a@example.com\r\nBcc: b@example.com', undefined, 1],
  ])('to %j is not sent', async (to, wait, lost) => {
    const bench = email({}, to);
    expect([await bench.tell(news), bench.lost, mails]).toEqual([wait, lost, []]);
  });

  it('obeys outbound', async () => {
    await email({}, 'a@example.com', undefined, { settings: { outbound: { allow: ['example.com'] } } }).tell(
      news,
    );
    expect(mails).toEqual([]);
    const overrides = { 'http://smtp.example.com:587': `http://127.0.0.1:${server.server.address().port}` };
    await email({ host: 'smtp.example.com', port: 587 }, 'a@example.com', undefined, {
      settings: { outbound: { overrides } },
    }).tell(news);
    expect(mails[0]!.raw).toContain('Subject: Rollout shop/web is aborted');
  });
});
