import { serve } from '../../test/support/http-server.ts';
import { KubeClient } from './client.ts';
import { namespacedKind } from './kinds.ts';

const kind = { ...namespacedKind('example.com/v1alpha2', 'Route'), otherVersions: ['v1beta1', 'v1'] };
const ref = { kind, namespace: 'shop', name: 'web' };
const missing = { kind: 'Status', code: 404, reason: 'NotFound', message: '"lost" not found' };

let served: string | undefined;
let asked: string[] = [];
const server = await serve(({ url }, response) => {
  const version = String(url).match(/example\.com\/(\w+)/)![1];
  asked.push(version);
  if (version !== served) response.writeHead(404).end('404 page not found');
  else if (String(url).includes('lost')) response.writeHead(404).end(JSON.stringify(missing));
  else response.end(`${JSON.stringify({ type: 'ADDED', version, items: [{ version }], metadata: {} })}\n`);
});
afterAll(() => server.stop());

let kube: KubeClient;
beforeEach(() => {
  [served, asked] = ['v1', []];
  kube = new KubeClient({ server: server.url, signIn: async () => ({}) });
});
afterEach(() => kube.close());

it.each<[string, () => Promise<unknown>]>([
  ['get', () => kube.get(ref)],
  ['list', async () => (await kube.list(kind))[0]],
  ['create', () => kube.create(kind, { metadata: ref })],
  ['patch', () => kube.mergePatch(ref, {})],
  [
    'watch',
    async () => {
      for await (const event of kube.watch(kind, { resourceVersion: '1', timeoutSeconds: 1 })) return event;
      return undefined;
    },
  ],
])('a %s finds the version that is served, remembers it, and follows an upgrade', async (_, request) => {
  expect(await request()).toMatchObject({ version: 'v1' });
  await request();
  expect(asked).toEqual(['v1alpha2', 'v1beta1', 'v1', 'v1']);
  served = 'v1beta1';
  expect(await request()).toMatchObject({ version: 'v1beta1' });
});

it('does not look for a missing object in other versions', async () => {
  served = 'v1alpha2';
  expect(await kube.get({ ...ref, name: 'lost' })).toBeUndefined();
  expect(asked).toEqual(['v1alpha2']);
});

it('finds nothing when no version is served', async () => {
  served = undefined;
  expect(await kube.get(ref)).toBeUndefined();
  expect(await kube.list(kind)).toEqual([]);
  await expect(kube.mergePatch(ref, {})).rejects.toMatchObject({ status: 404 });
});
