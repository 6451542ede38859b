import { serve } from '../../../test/support/http-server.ts';
import { KubeClient } from '../../kube/client.ts';
import { mappingKind } from './ambassador.ts';
import { gatewayKinds } from './gateway-api/objects.ts';
import { istioKinds } from './istio/objects.ts';

it.each([
  ...[...Object.values(gatewayKinds), ...Object.values(istioKinds)].map((kind) => ({ kind, version: 'v1' })),
  { kind: mappingKind, version: 'v3alpha1' },
])('finds a $kind.kind in a cluster that serves only $version', async ({ kind, version }) => {
  const path = `/apis/${kind.group}/${version}/namespaces/shop/${kind.plural}/web`;
  const server = await serve(({ url }, response) =>
    url === path
      ? response.end('{"metadata":{"name":"web"}}')
      : response.writeHead(404).end('404 page not found'),
  );
  const kube = new KubeClient({ server: server.url, signIn: async () => ({}) });
  try {
    expect(await kube.get({ kind, namespace: 'shop', name: 'web' })).toMatchObject({
      metadata: { name: 'web' },
    });
  } finally {
    kube.close();
    await server.stop();
  }
});
