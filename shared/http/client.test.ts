import { gzipSync } from 'node:zlib';
import { createAuthority } from '../../infra/local/cluster/credentials.ts';
import { answering, portsFor, useServers } from '../../test/support/providers.ts';
import { send } from './client.ts';

const serve = useServers();
const ports = portsFor();
const gzip = { 'content-encoding': 'gzip' };

describe('a reply', () => {
  it('comes back byte for byte, whatever its status', async () => {
    const bytes = Buffer.from([0, 255, 128, 10]);
    const { url } = await serve(answering(418, bytes));
    const { status, body } = await send({ url }, ports);
    expect([status, [...body]]).toEqual([418, [...bytes]]);
  });

  it.each([
    ['as it is', (body: string) => answering(200, body)],
    ['once decompressed', (body: string) => answering(200, gzipSync(body), gzip)],
  ])('may be as large as the cap %s, and no larger', async (_, answer) => {
    const { url } = await serve(answer('x'.repeat(1000)));
    expect((await send({ url, maxBytes: 1000 }, ports)).body).toHaveLength(1000);
    await expect(send({ url, maxBytes: 999 }, ports)).rejects.toThrow('over the limit of 999 bytes');
  });

  it('is refused when it is not the gzip that it claims to be', async () => {
    const { url } = await serve(answering(200, 'plain', gzip));
    await expect(send({ url }, ports)).rejects.toThrow('not valid gzip');
  });

  it('is refused when it is cut short', async () => {
    const { url } = await serve((_, response) => void response.write('half', () => response.destroy()));
    await expect(send({ url }, ports)).rejects.toThrow(`Direct request to ${url} failed`);
  });

  it('times out even once it has begun', async () => {
    const { url } = await serve((_, response) => void response.write('half'));
    await expect(send({ url, timeoutMs: 50 }, ports)).rejects.toThrow('timed out after 0.05 s');
  });

  it('is abandoned when the invocation runs out of time', async () => {
    const invocation = new AbortController();
    const { url } = await serve(() => invocation.abort(new Error('out of time')));
    await expect(send({ url }, portsFor({ signal: invocation.signal }))).rejects.toThrow('out of time');
  });
});

describe('a request', () => {
  it('carries header values as UTF-8, and sets its own framing', async () => {
    const { url, requests } = await serve(() => ({}));
    const headers = { 'X-Team': 'café ☕\n', Host: 'other.test', 'Content-Length': '1' };
    await send({ url, method: 'POST', headers, body: 'über' }, ports);
    const [seen] = requests;
    expect(Buffer.from(String(seen!.headers['x-team']), 'latin1').toString()).toBe('café ☕');
    expect(seen).toMatchObject({ body: 'über', headers: { host: new URL(url).host } });
  });

  it('is refused if a header holds a line break, without repeating the value', async () => {
    const { url, requests } = await serve(() => ({}));
    await expect(send({ url, headers: { token: 'a\r\nb: c' } }, ports)).rejects.toThrow(
      /^The token header has a line break or control character$/,
    );
    expect(requests).toEqual([]);
  });

  it("turns a URL's user and password into basic authentication", async () => {
    const { url, requests } = await serve(() => ({}));
    await send({ url: url.replace('//', '//me:p%40ss@') }, ports);
    expect(requests[0]!.headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`);
  });

  it.each(['ftp://127.0.0.1/', 'prometheus:9090', ''])('is refused for %j', (url) =>
    expect(send({ url }, ports)).rejects.toThrow('is not an http or https URL'),
  );

  it('checks the certificate unless told not to', async () => {
    const { url } = await serve(() => ({}), await (await createAuthority()).issueServer());
    await expect(send({ url }, ports)).rejects.toThrow(/certificate/);
    expect((await send({ url, insecure: true }, ports)).status).toBe(200);
  });

  it.each(['127.0.0.1', 'localhost', '2130706433'])(
    'reaches %s locally, but not when deployed',
    async (host) => {
      const server = await serve(() => ({}));
      const url = server.url.replace('127.0.0.1', host);
      const outbound = { allow: ['127.0.0.1', 'localhost'] };
      const deployed = portsFor({ settings: { outbound, cluster: { signIn: 'eks', name: 'prod' } } });
      await expect(send({ url }, deployed)).rejects.toThrow(
        'loopback address, which is not allowed when deployed',
      );
      expect(server.requests).toEqual([]);
      expect((await send({ url }, portsFor({ settings: { outbound } }))).status).toBe(200);
    },
  );
});

describe('a redirect', () => {
  const request = { method: 'POST', headers: { authorization: 'Bearer t', 'x-key': 'k' }, body: 'secret' };

  it.each([
    [307, { method: 'POST', body: 'secret' }],
    [303, { method: 'GET', body: '' }],
  ])('of %d within an origin keeps the headers', async (status, expected) => {
    const { url, requests } = await serve((_, response, count) =>
      count === 1 ? response.writeHead(status, { location: '/next' }).end() : {},
    );
    await send({ url, ...request }, ports);
    expect(requests[1]).toMatchObject({ ...expected, url: '/next', headers: request.headers });
  });

  it('to another origin takes no header with it', async () => {
    const other = await serve(() => ({}));
    const { url } = await serve(answering(302, '', { location: other.url }));
    await send({ url, ...request }, ports);
    expect(Object.keys(other.requests[0]!.headers).sort()).toEqual([
      'accept-encoding',
      'connection',
      'host',
      'user-agent',
    ]);
  });

  it('that would take the body to another origin is refused', async () => {
    const other = await serve(() => ({}));
    const { url } = await serve(answering(307, '', { location: other.url }));
    await expect(send({ url, ...request }, ports)).rejects.toThrow('a body is not sent to another origin');
    expect(other.requests).toEqual([]);
  });

  it('obeys the allow-list', async () => {
    const other = await serve(() => ({}));
    const { url } = await serve(answering(302, '', { location: other.url }));
    const strict = portsFor({ settings: { outbound: { allow: [new URL(url).host] } } });
    await expect(send({ url }, strict)).rejects.toThrow(
      `${new URL(other.url).host} is not on the operator's`,
    );
    expect(other.requests).toEqual([]);
  });

  it('is followed five times at most', async () => {
    const { url, requests } = await serve(answering(302, '', { location: '/' }));
    await expect(send({ url }, ports)).rejects.toThrow('redirected more than 5 times');
    expect(requests).toHaveLength(6);
  });
});
