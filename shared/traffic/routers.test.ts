import { action, aPath, aRule, CLAIMS, forward } from '../../test/support/ingresses.ts';
import { aHeaderRoute, anExperiment, RouterBench } from '../../test/support/router-bench.ts';
import { kinds } from '../kube/kinds.ts';
import { mappingKind } from './routers/ambassador.ts';
import { apisixRouteKind } from './routers/apisix.ts';
import { gatewayKinds } from './routers/gateway-api/objects.ts';
import { istioKinds } from './routers/istio/objects.ts';
import { trafficSplitKind } from './routers/smi.ts';
import { traefikServiceKinds } from './routers/traefik.ts';

// What the planner relies on, whichever the router.

const { virtualService, destinationRule } = istioKinds;
const GATEWAY = 'argoproj-labs/gatewayAPI';
const pair = (backend: (name: string) => object) => [
  { ...backend('stable'), weight: 100 },
  { ...backend('canary'), weight: 0 },
];
const routing = (config: object) =>
  new RouterBench({ trafficRouting: { ...config, managedRoutes: [{ name: 'testers' }] } });
const gateway = (settings: object) =>
  routing({ plugins: { [GATEWAY]: settings } }).with(gatewayKinds.http, {
    rules: [{ backendRefs: pair((name) => ({ name, port: 80 })) }],
  });

/** Each starts at rest. */
const benches = {
  istio: () =>
    routing({ istio: { virtualService: { name: 'web' } } }).with(virtualService, {
      http: [{ name: 'main', route: pair((host) => ({ destination: { host } })) }],
    }),
  subsets: () =>
    routing({
      istio: {
        virtualService: { name: 'web', routes: ['main'] },
        destinationRule: { name: 'web', stableSubsetName: 'stable', canarySubsetName: 'canary' },
      },
    })
      .with(virtualService, {
        http: [{ name: 'main', route: pair((subset) => ({ destination: { host: 'web', subset } })) }],
      })
      .with(destinationRule, { subsets: [{ name: 'stable' }, { name: 'canary' }] }),
  gateway: () => gateway({ httpRoute: 'web' }),
  selector: () => gateway({ httpRouteSelector: {} }),
  smi: () => routing({ smi: {} }),
  traefik: () =>
    routing({ traefik: { weightedTraefikServiceName: 'web' } }).with(traefikServiceKinds[0], {
      weighted: { services: pair((name) => ({ name })) },
    }),
  alb: () =>
    routing({ alb: { ingress: 'web', servicePort: 80 } }).with(
      kinds.ingress,
      { rules: [aRule(aPath('stable'))] },
      {
        annotations: {
          [action('stable')]: forward({ canary: 0, stable: 100 }),
          [CLAIMS]: `{"web":["${action('stable')}"]}`,
        },
      },
    ),
  nginx: () =>
    routing({ nginx: { stableIngress: 'web' } }).with(kinds.ingress, {
      rules: [aRule(aPath('stable', { port: 80 }))],
    }),
  ambassador: () => routing({ ambassador: { mappings: ['web'] } }).with(mappingKind, { service: 'stable' }),
  apisix: () =>
    routing({ apisix: { route: { name: 'web' } } }).with(apisixRouteKind, {
      http: [{ name: 'web', backends: pair((serviceName) => ({ serviceName })) }],
    }),
};
type Name = keyof typeof benches;

const busy = { experiments: [anExperiment('trial', 10)], routes: [aHeaderRoute('testers')] };

describe.each(Object.keys(benches) as Name[])('%s', (name) => {
  it.each([
    ['once it is back at rest', { experiments: [], routes: [] }],
    ['while an experiment is leaving', { leaving: ['trial'] }],
    ['with routes still in place', busy],
  ])('is dismantled to what the user wrote, %s', (_, last) => {
    const bench = benches[name]();
    const before = bench.everything;
    bench.set(30, busy);
    bench.set(0, last);
    bench.apply(bench.dismantle());
    expect(bench.everything).toEqual(before);
    expect(bench.dismantle()).toEqual([]);
  });

  it('sends nothing to an experiment that has no weight, or is leaving', () => {
    const bench = benches[name]();
    bench.set(0, { experiments: [anExperiment('trial', 0)] });
    expect(bench.read().experimentWeight).toBe(0);
    bench.set(0, busy);
    bench.set(0, { leaving: ['trial'] });
    expect(bench.read()).toMatchObject({ experimentWeight: 0, hasMatchRoutes: false });
  });

  it('can stop after any write: no route names a missing subset, and the rest follow', () => {
    const bench = benches[name]();
    const other = { experiments: [anExperiment('second', 10)] };
    for (const [weight, split] of [
      [30, busy],
      [30, other],
      [0, {}],
    ] as const) {
      for (let count = 0; bench.writes(weight, split).length > 0; count++) {
        expect(count).toBeLessThan(4);
        bench.apply(bench.writes(weight, split).slice(0, 1));
        const defined = bench.get(destinationRule)?.spec.subsets.map((subset) => subset.name) ?? [];
        const routes = bench.get(virtualService)?.spec.http.flatMap(({ route }) => route) ?? [];
        expect(defined).toEqual(
          expect.arrayContaining(routes.flatMap(({ destination }) => destination.subset ?? [])),
        );
      }
      expect(bench.read().canaryWeights).toContain(weight);
    }
  });
});

const removing = (kind: any) => (bench: RouterBench) =>
  bench.apply([{ op: 'delete', target: { kind, namespace: 'shop', name: 'web' } } as any]);
const setting = (field: string, changes: object) => (bench: RouterBench) =>
  Object.assign(bench.routing.config.plugins?.[field] ?? bench.routing.config[field], changes);

it.each<[Name, string, (bench: RouterBench) => unknown]>([
  ['istio', 'a second route appears', (bench) => bench.get(virtualService).spec.http.push({ name: 'other' })],
  ['istio', 'a missing VirtualService is named', setting('istio', { virtualServices: [{ name: 'lost' }] })],
  ['subsets', 'the route is renamed', (bench) => (bench.get(virtualService).spec.http.at(-1).name = 'new')],
  ['subsets', 'the DestinationRule is deleted', removing(destinationRule)],
  ['gateway', 'a setting is mistyped', setting(GATEWAY, { grpcroute: 'web' })],
  ['gateway', 'a missing route is named', setting(GATEWAY, { tcpRoute: 'lost' })],
  [
    'selector',
    'the selector stops matching',
    setting(GATEWAY, { httpRouteSelector: { matchLabels: { a: 'b' } } }),
  ],
  [
    'smi',
    'the version is mistyped',
    (bench) => (bench.routing.owner.object.metadata.annotations = { 'towpath.dev/smi-version': '1' }),
  ],
  ['alb', 'the port is out of range', setting('alb', { servicePort: 0 })],
  [
    'alb',
    'the stickiness is out of range',
    setting('alb', { stickinessConfig: { enabled: true, durationSeconds: -1 } }),
  ],
  [
    'alb',
    'the claims are unreadable',
    (bench) => (bench.get(kinds.ingress).metadata.annotations[CLAIMS] = '['),
  ],
  ['nginx', 'the stable Ingress is deleted', removing(kinds.ingress)],
  ['nginx', 'the stable Ingress leads elsewhere', (bench) => bench.with(kinds.ingress, { rules: [] })],
  ['ambassador', 'the original is deleted', removing(mappingKind)],
  [
    'apisix',
    'a missing rule is named',
    setting('apisix', { route: { name: 'web', rules: ['lost', 'web'] } }),
  ],
])('%s can be read, and can retreat, after %s', (name, _, spoil) => {
  const bench = benches[name]();
  bench.set(50, busy);
  spoil(bench);
  expect(bench.problem()).toBeDefined();
  expect(bench.read().canaryWeights).toEqual([50]);
  bench.force(20);
  bench.force(0);
  expect(bench.read()).toMatchObject({ experimentWeight: 0, hasMatchRoutes: false });
  expect(JSON.stringify(bench.everything)).not.toMatch(/undefined|ServicePort\\":\\"0|DurationSeconds/);
});

it.each<[Name, any, string, object]>([
  ['nginx', kinds.ingress, 'web-web-canary', {}],
  ['ambassador', mappingKind, 'web-canary', {}],
  ['apisix', apisixRouteKind, 'testers', {}],
  ['smi', trafficSplitKind('v1alpha1'), 'web', {}],
  ['alb', kinds.ingress, 'web', { annotations: { [CLAIMS]: `{"api":["${action('stable')}"]}` } }],
])("%s never touches somebody else's object that has the name of ours", (name, kind, taken, metadata) => {
  const spec = { service: 'theirs', rules: [aRule(aPath('stable'))] };
  const bench = benches[name]().with(kind, spec, { name: taken, ...metadata });
  expect(bench.problem()).toBeDefined();
  const writes = [...bench.writes(30, busy), ...bench.writes(0), ...bench.dismantle()];
  expect(writes.filter(({ target }) => target.name === taken)).toEqual([]);
});

it('reads an Istio route that has lost its stable side as all canary, and leaves it alone', () => {
  const bench = benches
    .istio()
    .with(virtualService, { http: [{ route: [{ destination: { host: 'canary' } }] }] });
  expect(bench.read().canaryWeights).toEqual([100]);
  expect(bench.writes(0)).toEqual([]);
});

it('takes the longest settle time of the routers that are named', () => {
  expect(routing({ traefik: {} }).settleSeconds()).toBe(5);
  expect(routing({ traefik: {}, alb: {}, smi: {} }).settleSeconds()).toBe(30);
});
