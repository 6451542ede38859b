import { traefikKinds } from '../../infra/local/traefik/crds.ts';
import { ask } from '../../infra/local/traefik/load.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { useSandbox } from '../support/sandbox.ts';
import { providers } from '../traffic/providers.ts';

const cluster = useSandbox({ controllers: ['rollout', 'service'], traefik: {} });

const target = () => ({ url: cluster.sandbox.traefik!.url, host: `${cluster.namespace}.example` });
const inNamespace = (object) => ({
  ...object,
  metadata: { ...object.metadata, namespace: cluster.namespace },
});

async function answers(count: number) {
  const all: any[] = [];
  while (all.length < count) all.push(await ask(target()));
  return all;
}

/** One pod, and a route to it. */
async function serve(tag: string, asks: Record<string, string> = {}) {
  const labels = { app: 'web' };
  const annotations = Object.fromEntries(
    Object.entries(asks).map(([name, value]) => [`sandbox.towpath.dev/${name}`, value]),
  );
  const objects = [
    [
      kinds.pod,
      {
        metadata: { name: 'web', labels, annotations },
        spec: { containers: [{ name: 'web', image: `web:${tag}` }] },
      },
    ],
    // Traefik goes on sending to the pod, whatever its state.
    [
      kinds.service,
      {
        metadata: { name: 'web' },
        spec: { selector: labels, ports: [{ port: 80 }], publishNotReadyAddresses: true },
      },
    ],
    ...providers.traefik.objects(target().host, ['web']),
  ] as const;
  for (const [kind, object] of objects) await cluster.kube.create(kind, inNamespace(object));
  await cluster.until('the pod answers', async () => (await ask(target())).version === tag);
}

const annotate = (name: string, value: string) =>
  cluster.patch(kinds.pod, 'web', { metadata: { annotations: { [`sandbox.towpath.dev/${name}`]: value } } });

describe('a simulated pod behind Traefik', () => {
  it('fails the share of its requests that its tag asks for, in its own name', async () => {
    await serve('v1-faulty');
    const failed = (await answers(20)).filter(({ status }) => status !== 200);
    expect(failed).toEqual(Array(6).fill(expect.objectContaining({ status: 500, version: 'v1-faulty' })));
  });

  it('cuts a request that it has not answered when it crashes, and refuses the next', async () => {
    await serve('v1');
    await annotate('latency-seconds', '600');
    const { metricsPort } = cluster.sandbox.traefik!;
    let held: Promise<any> | undefined;
    await cluster.until('a request is held', async () => {
      held ??= ask(target()).then((answer) => (answer.status === 200 ? (held = undefined) : answer));
      const metrics = await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
      return /^traefik_open_connections\{entrypoint="web".*\} 1$/m.test(metrics);
    });
    await annotate('exit-code', '1');

    expect(await held).toMatchObject({ status: 502, version: undefined });
    expect(await ask(target())).toMatchObject({ status: 502, version: undefined });
  });
});

it("splits the tutorial's requests by its weight", async () => {
  await cluster.applyFile('examples/traffic.yaml');
  await cluster.untilRollout('web', { phase: 'Healthy' });
  await cluster.argo.setImage('web', 'web:v2');
  await cluster.untilRollout('web', { phase: 'Paused' });
  await cluster.until('v2 answers', async () => (await ask(target())).version === 'v2');

  const canary = (await answers(200)).filter(({ version }) => version === 'v2');
  expect(Math.abs(canary.length - 50)).toBeLessThanOrEqual(4);
});

describe('what would make Traefik dial a made-up address', () => {
  const h2c = { name: 'web', port: 80, scheme: 'h2c' };
  const ingress = (name, value) => ({
    metadata: { annotations: { [`nginx.ingress.kubernetes.io/${name}`]: value } },
    spec: providers.nginx.objects('web.example', ['web'])[0]![1].spec,
  });

  it.each([
    ['a TCP route', traefikKinds.ingressRouteTcp, { spec: {} }],
    ['a GRPCRoute', traefikKinds.grpcRoute, { spec: {} }],
    ['h2c in a route', traefikKinds.ingressRoute, { spec: { routes: [{ services: [h2c] }] } }],
    ['h2c in a weighted list', traefikKinds.traefikService, { spec: { weighted: { services: [h2c] } } }],
    ['h2c in a mirror', traefikKinds.traefikService, { spec: { mirroring: h2c } }],
    [
      'h2c on a Service',
      kinds.service,
      { spec: { ports: [{ port: 80, appProtocol: 'kubernetes.io/h2c' }] } },
    ],
    ['gRPC on an Ingress', kinds.ingress, ingress('backend-protocol', 'grpc')],
    ['TLS passthrough', kinds.ingress, ingress('ssl-passthrough', 'true')],
  ])('is refused: %s', async (_name, kind, { metadata, spec }: any) => {
    const object = inNamespace({ metadata: { name: 'web', ...metadata }, spec });
    await expect(cluster.kube.dryRunCreate(kind, object)).rejects.toThrow('carries only HTTP');
  });
});
