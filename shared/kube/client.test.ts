import { serve } from '../../test/support/http-server.ts';
import { KubeClient } from './client.ts';
import { kinds } from './kinds.ts';

const pod = { kind: kinds.pod, namespace: 'shop', name: 'web' };
const from = { resourceVersion: '5', timeoutSeconds: 60 };
const failure = (code: number, message: string, reason?: string) => ({
  kind: 'Status',
  code,
  message,
  reason,
});
const refuse = (response, status) => response.writeHead(status.code).end(JSON.stringify(status));
const line = (type: string, object: object) => `${JSON.stringify({ type, object })}\n`;

let undo: (() => unknown)[] = [];
afterEach(async () => {
  for (const step of undo) await step();
  undo = [];
});

async function start(
  answer: Parameters<typeof serve>[0],
  { signIn = async () => ({}), ...limits }: any = {},
) {
  const server = await serve(answer);
  const kube = new KubeClient({ server: server.url, signIn }, limits);
  undo.push(
    () => kube.close(),
    () => server.stop(),
  );
  return { kube, ...server };
}

async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

describe('requests', () => {
  it('keeps unknown fields, over one connection', async () => {
    const { kube, connections } = await start(({ body }) => JSON.parse(body));
    const object = { metadata: { name: 'web', namespace: 'shop' }, spec: { fromTheFuture: 'é' } };

    for (let n = 0; n < 5; n++) {
      expect(await kube.create(kinds.pod, object)).toEqual({ apiVersion: 'v1', kind: 'Pod', ...object });
    }
    expect(connections()).toBe(1);
  });

  it('keeps names and selectors as text', async () => {
    const { kube, requests } = await start(() => ({ metadata: {}, items: null }));
    await kube.get({ ...pod, name: 'a?watch=1#b' });
    await kube.list(kinds.replicaSet, { labelSelector: 'a=b&c', metadataOnly: true });
    await kube.get({ kind: kinds.node, namespace: 'ignored', name: 'one' });

    expect(requests.map(({ url }) => url)).toEqual([
      '/api/v1/namespaces/shop/pods/a%3Fwatch%3D1%23b',
      '/apis/apps/v1/replicasets?labelSelector=a%3Db%26c&limit=250',
      '/api/v1/nodes/one',
    ]);
    expect(requests[1].headers.accept).toMatch('as=PartialObjectMetadataList;');
  });

  it.each(['', '..', 'web/status'])('sends nothing for the name "%s"', async (name) => {
    const { kube, requests } = await start(() => ({}));
    await expect(kube.delete({ ...pod, name })).rejects.toThrow('is not a valid Kubernetes name');
    expect(requests).toEqual([]);
  });

  it('reads 404 as absent', async () => {
    const { kube } = await start((_, response) => response.writeHead(404).end('404 page not found'));

    expect([await kube.get(pod), await kube.list(kinds.pod), await kube.delete(pod)]).toEqual([
      undefined,
      [],
      undefined,
    ]);
    await expect(collect(kube.pages(kinds.pod))).rejects.toMatchObject({ status: 404 });
  });

  it("lets the server's cache answer only a list that may lag, and names no version beside a token", async () => {
    const { kube, requests } = await start((_, __, count) => ({
      items: [],
      metadata: { continue: count === 1 ? 'a' : undefined },
    }));
    await kube.list(kinds.lease, { mayLag: true });
    await kube.list(kinds.lease);

    const versions = requests.map(({ url }) =>
      new URLSearchParams(url!.split('?')[1]).get('resourceVersion'),
    );
    expect(versions).toEqual(['0', null, null]);
  });

  it('starts a list again when its snapshot expires', async () => {
    const page = (items, next?) => ({ items, metadata: { resourceVersion: '9', continue: next } });
    const { kube, requests } = await start((_, response, count) =>
      count === 2
        ? refuse(response, failure(410, 'too old'))
        : { 1: page([1], 'a'), 3: page([2], 'b'), 4: page([3]) }[count],
    );

    expect(await kube.list(kinds.pod)).toEqual([2, 3]);
    expect(requests.map(({ url }) => url!.split('continue=')[1])).toEqual([undefined, 'a', undefined, 'b']);
  });
});

describe('a list of large objects', () => {
  const startWith = (sizes: number[], limits = {}) =>
    start(({ url }) => {
      const query = new URLSearchParams(url!.split('?')[1]);
      const first = Number(query.get('continue'));
      const end = query.get('resourceVersion') === '0' ? Infinity : first + Number(query.get('limit'));
      const items = sizes.slice(first, end).map((size, n) => ({ n: first + n, filler: 'x'.repeat(size) }));
      return { items, metadata: { continue: end < sizes.length ? String(end) : undefined } };
    }, limits);
  const limitsOf = (requests) => requests.map(({ url }) => Number(/limit=(\d+)/.exec(url)![1]));

  it('comes whole in pages of under 8 MiB, whose size is remembered', async () => {
    const { kube, requests } = await startWith(Array(245).fill(140_000));

    const pages = (await collect(kube.pages(kinds.pod))).map(({ items }) => items);

    expect(pages.flat().map(({ n }) => n)).toEqual([...Array(245).keys()]);
    expect(Math.max(...pages.map(({ length }) => length * 140_000))).toBeLessThan(8 * 2 ** 20);
    expect(limitsOf(requests.splice(0)).slice(0, 4)).toEqual([250, 63, 16, 16]);
    await kube.list(kinds.pod);
    expect(limitsOf(requests)[0]).toBe(16);
  });

  it.each([{}, { mayLag: true }])('loses none when they come late in the list (%j)', async (options) => {
    const { kube } = await startWith([...Array(300).fill(1), ...Array(10).fill(15_000)], {
      replyBytes: 20_000,
    });
    expect((await kube.list<any>(kinds.pod, options)).map(({ n }) => n)).toEqual([...Array(310).keys()]);
  });

  it('fails, naming the limit, only when one object is over it', async () => {
    const { kube } = await startWith([30_000], { replyBytes: 20_000 });
    await expect(kube.list(kinds.pod)).rejects.toThrow('over the limit of 20000 bytes');
  });
});

describe('faults', () => {
  it("gives the server's words for a refusal", async () => {
    const { kube } = await start((_, response) =>
      refuse(response, failure(403, 'User "x" cannot get', 'Forbidden')),
    );

    await expect(kube.get(pod)).rejects.toMatchObject({
      status: 403,
      reason: 'Forbidden',
      message: 'The API server answered GET /api/v1/namespaces/shop/pods/web with 403: User "x" cannot get',
    });
  });

  it('passes Retry-After on, and does not try again', async () => {
    const { kube, requests } = await start((_, response) =>
      response.writeHead(429, { 'retry-after': 8 }).end('Later\n'),
    );

    await expect(kube.get(pod)).rejects.toMatchObject({
      status: 429,
      retryAfterSeconds: 8,
      explanation: 'Later',
    });
    expect(requests).toHaveLength(1);
  });

  it('signs in again once on 401, for all waiting requests', async () => {
    const asked = [];
    const signIn = async ({ refused }) => {
      asked.push(refused);
      return {};
    };
    const { kube, requests } = await start((_, response) => refuse(response, failure(401, 'Unauthorized')), {
      signIn,
    });

    const results = await Promise.allSettled([kube.get(pod), kube.get(pod)]);

    expect(results[1].reason.message).toMatch('does not accept our credentials');
    expect(asked).toEqual([false, true]);
    expect(requests).toHaveLength(4);
  });

  it('retries on a new connection when the kept ones have died', async () => {
    const old = new Set();
    const { kube, requests } = await start(({ socket }) =>
      old.has(socket) ? void socket.resetAndDestroy() : {},
    );
    await Promise.all([kube.get(pod), kube.get(pod), kube.get(pod)]);
    for (const { socket } of requests) old.add(socket);

    expect(await kube.get(pod)).toEqual({});
    expect(requests).toHaveLength(5);
  });

  it('says of a refusal that its request was sent twice', async () => {
    const { kube } = await start(({ socket }, response, count) => {
      if (count === 2) return void socket.resetAndDestroy();
      return count === 1 ? {} : response.writeHead(409).end();
    });
    await kube.get(pod);
    await expect(kube.mergePatch(pod, {})).rejects.toMatchObject({ status: 409, wasResent: true });
    await expect(kube.mergePatch(pod, {})).rejects.toMatchObject({ status: 409, wasResent: undefined });
  });

  it('does not retry when a new connection is reset', async () => {
    const { kube, requests } = await start(({ socket }) => void socket.resetAndDestroy());
    await expect(kube.get(pod)).rejects.toThrow('ECONNRESET');
    expect(requests).toHaveLength(1);
  });

  it('names a server that it cannot reach', async () => {
    const { kube, stop, url } = await start(() => ({}));
    await stop();
    await expect(kube.get(pod)).rejects.toThrow(`Cannot reach the API server at ${url}`);
  });

  it.each([
    ['timed out after 0.05 s', () => undefined, { requestMs: 50 }],
    ['timed out after 0.1 s', (_, response) => void response.write('{'), { requestMs: 100 }],
    ['timed out after 0.02 s', () => ({}), { requestMs: 20, signIn: () => new Promise(() => {}) }],
    ['over the limit of 100 bytes', () => 'x'.repeat(200), { replyBytes: 100 }],
    ['not valid JSON', (_, response) => response.end('<html>'), {}],
  ])('fails with "%s"', async (message, answer, options) => {
    const { kube } = await start(answer, options);
    await expect(kube.get(pod)).rejects.toThrow(message);
  });
});

describe('watches', () => {
  it('joins an event that was split inside a character', async () => {
    const bytes = Buffer.from(line('BOOKMARK', {}) + line('ADDED', { note: 'é' }));
    const cut = bytes.indexOf('é') + 1;
    let reply;
    const { kube } = await start((_, response) => void (reply = response).write(bytes.subarray(0, cut)));

    const events = kube.watch(kinds.pod, from);
    await events.next();
    reply.end(bytes.subarray(cut));

    expect(await collect(events)).toEqual([{ type: 'ADDED', object: { note: 'é' } }]);
  });

  it('throws a 410 that comes inside a 200', async () => {
    const { kube } = await start((_, response) => response.end(line('ERROR', failure(410, 'too old'))));
    await expect(collect(kube.watch(kinds.pod, from))).rejects.toMatchObject({ status: 410 });
  });

  it.each([
    ['the watch was silent after 0.05 s', '\n', { silenceMs: 50 }],
    ['over the limit of 100 bytes', 'x'.repeat(200), { replyBytes: 100 }],
  ])('fails with "%s"', async (message, sent, limits) => {
    const { kube } = await start((_, response) => void response.write(sent), limits);
    await expect(collect(kube.watch(kinds.pod, from))).rejects.toThrow(message);
  });

  it('ends quietly when asked to', async () => {
    const { kube } = await start((_, response) => void response.write(line('ADDED', {})));
    const stop = new AbortController();
    const events = kube.watch(kinds.pod, { ...from, signal: stop.signal });
    await events.next();

    const next = events.next();
    stop.abort();

    expect(await next).toEqual({ done: true, value: undefined });
  });
});
