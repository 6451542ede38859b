import {
  aHeaderRoute,
  anExperiment,
  aTemplate,
  experimentStep,
  RouterBench,
} from '../../../../test/support/router-bench.ts';
import { kinds } from '../../../kube/kinds.ts';
import { releaseDestinationRule } from './destination-rule.ts';
import { istioKinds } from './objects.ts';

const { virtualService, destinationRule } = istioKinds;
const HASH = 'rollouts-pod-template-hash';

const to = (host: string, weight?: number, more = {}) => ({
  destination: { host, ...more },
  ...(weight !== undefined && { weight }),
});
const pair = (canary = 0) => [to('stable', 100 - canary), to('canary', canary)];
const primary = (route = pair()) => ({ name: 'primary', route });
const managedRoutes = [{ name: 'testers' }, { name: 'reads' }];

const bench = (istio: object, canary = {}, rollout = {}) =>
  new RouterBench({ trafficRouting: { istio, managedRoutes }, ...canary }, rollout);
const byHost = (spec: object, settings = {}, rollout = {}) =>
  bench({ virtualService: { name: 'web', ...settings } }, {}, rollout).with(virtualService, spec);
const httpOf = (mesh: RouterBench) => mesh.get(virtualService).spec.http;

describe('splitting by host', () => {
  it('weights only the named routes, and keeps their other fields', () => {
    const admin = { name: 'admin', route: pair() };
    const mesh = byHost({ http: [admin, { ...primary(), timeout: '3s' }] }, { routes: ['primary'] });
    mesh.set(30);
    expect(httpOf(mesh)).toEqual([admin, { ...primary(pair(30)), timeout: '3s' }]);
  });

  it.each([
    ['an omitted weight as 0', [to('stable', 100), to('canary')], 0],
    ['weights as proportions', [to('stable', 3), to('canary', 1)], 25],
    ['a qualified host', [to('stable.shop', 60), to('canary.shop.svc.cluster.local', 40)], 40],
    ['a namesake elsewhere as foreign', [...pair(), to('canary.other.svc.cluster.local', 50)], 0],
  ])('reads %s', (_, route, weight) => {
    expect(byHost({ http: [primary(route)] }).read().canaryWeights).toEqual([weight]);
  });

  it('does not write a weight of 0 that was left out', () => {
    expect(byHost({ http: [primary([to('stable', 100), to('canary')])] }).writes(0)).toEqual([]);
  });

  it('picks TLS routes by port and SNI hosts, and TCP routes by port', () => {
    const tls = [['a', 'b'], ['a']].map((sniHosts) => ({ match: [{ port: 443, sniHosts }], route: pair() }));
    const tcp = [5432, 6379].map((port) => ({ match: [{ port }], route: pair() }));
    const settings = { tlsRoutes: [{ port: 443, sniHosts: ['b', 'a'] }], tcpRoutes: [{ port: 6379 }] };
    const mesh = byHost({ tls, tcp }, settings);
    mesh.set(10);
    expect(mesh.get(virtualService).spec).toEqual({
      tls: [{ ...tls[0], route: pair(10) }, tls[1]],
      tcp: [tcp[0], { ...tcp[1], route: pair(10) }],
    });
  });

  it('reports each of several VirtualServices when only one write has landed', () => {
    const mesh = bench({ virtualServices: [{ name: 'web' }, { name: 'edge.gateways' }] })
      .with(virtualService, { http: [primary()] })
      .with(virtualService, { http: [primary()] }, { name: 'edge', namespace: 'gateways' });
    mesh.apply(mesh.writes(20).slice(0, 1));
    expect(mesh.read().canaryWeights).toEqual([20, 0]);
    expect(mesh.set(20)).toMatchObject([{ target: { namespace: 'gateways', name: 'edge' } }]);
  });

  it('writes once to a VirtualService that is listed twice', () => {
    const virtualServices = ['a', 'b'].map((route) => ({ name: 'web', routes: [route] }));
    const http = ['a', 'b'].map((name) => ({ name, route: pair() }));
    expect(bench({ virtualServices }).with(virtualService, { http }).set(20)).toHaveLength(1);
  });

  it("adds and removes an experiment's destination, and never a user's", () => {
    const mesh = byHost({ http: [primary([to('stable', 95), to('canary.shop', 0), to('legacy', 5)])] });
    mesh.set(10, { experiments: [anExperiment('trial', 20)] });
    expect(httpOf(mesh)[0].route).toEqual([
      to('stable', 65),
      to('canary.shop', 10),
      to('legacy', 5),
      to('trial.shop', 20),
    ]);
    expect(mesh.read().experimentWeight).toBe(20);
    mesh.set(10);
    expect(httpOf(mesh)[0].route).toEqual([to('stable', 85), to('canary.shop', 10), to('legacy', 5)]);
    expect(mesh.get(virtualService).metadata.annotations).toEqual({});
  });

  const web = { name: 'http', containerPort: 8080 };
  const metrics = { name: 'metrics', containerPort: 9090 };
  const renumbered = [{ port: 80, targetPort: 'http' }, { port: 9090 }];
  const withPorts = (containerPorts: object[], ports: object[], more = {}) =>
    bench(
      { virtualService: { name: 'web' } },
      { steps: [experimentStep] },
      { spec: { template: aTemplate(...containerPorts) } },
    )
      .with(virtualService, { http: [primary([to('stable', 100, more), to('canary', 0, more)])] })
      .with(kinds.service, { ports }, { name: 'canary' });

  it.each([
    ['one container port', [web], renumbered.slice(0, 1), {}, {}],
    ['two, and a Service with one', [metrics, web], renumbered.slice(0, 1), {}, { port: { number: 8080 } }],
    [
      'two, and a route that says which',
      [metrics, web],
      renumbered,
      { port: { number: 80 } },
      { port: { number: 8080 } },
    ],
    ['two that the Service does not renumber', [metrics, web], [{ port: 8080 }, { port: 9090 }], {}, {}],
  ])(
    "names a port that an experiment's Service has, given %s",
    (_, containerPorts, ports, more, expected) => {
      const mesh = withPorts(containerPorts, ports, more);
      mesh.set(0, { experiments: [anExperiment('trial', 5)] });
      expect(httpOf(mesh)[0].route[2]).toEqual(to('trial', 5, expected));
    },
  );

  it('refuses an experiment whose port cannot be known', () => {
    expect(withPorts([metrics, web], renumbered).problem()).toContain('say which port of Service canary');
    expect(withPorts([metrics], [{ port: 80 }]).problem()).toContain('no container declares');
  });

  it('takes over an experiment that Argo added', () => {
    const status = { canary: { weights: { additional: [{ serviceName: 'trial', weight: 20 }] } } };
    const mesh = byHost(
      { http: [primary([to('stable', 80), to('canary', 0), to('trial', 20)])] },
      {},
      { status },
    );
    expect(mesh.writes(0, { experiments: [anExperiment('trial', 20)] })).toEqual([]);
    mesh.set(0);
    expect(httpOf(mesh)).toEqual([primary()]);
  });
});

describe('header and mirror routes', () => {
  const testers = aHeaderRoute('testers');
  const reads = { name: 'reads', mirror: { name: 'reads', match: [{ path: { prefix: '/api' } }] } };
  const testersRoute = {
    name: 'testers',
    match: [{ headers: { 'x-test': { exact: 'yes' } } }],
    route: [to('canary', 100)],
  };

  it('go first and in order, follow the weights, and leave no trace', () => {
    const mesh = byHost({ http: [primary()] });
    mesh.set(0, { routes: [reads] });
    mesh.set(30, { routes: [testers, reads] });
    const readsRoute = {
      name: 'reads',
      match: [{ uri: { prefix: '/api' } }],
      route: pair(30),
      mirror: { host: 'canary' },
      mirrorPercentage: { value: 100 },
    };
    expect(httpOf(mesh)).toEqual([testersRoute, readsRoute, primary(pair(30))]);
    expect(mesh.read().hasMatchRoutes).toBe(true);
    mesh.set(0);
    expect(httpOf(mesh)).toEqual([primary()]);
    expect(mesh.read().hasMatchRoutes).toBe(false);
  });

  it('are moved back when they fall behind the weighted route', () => {
    const mesh = byHost({ http: [primary(), testersRoute] });
    mesh.set(0, { routes: [testers] });
    expect(httpOf(mesh)).toEqual([testersRoute, primary()]);
  });

  it("stay behind another Rollout's", () => {
    const mesh = byHost({ http: [{ name: 'theirs' }, testersRoute, primary()] }, { routes: ['primary'] });
    expect(mesh.writes(0, { routes: [testers] })).toEqual([]);
  });

  it("are accepted with Argo's short host beside qualified ones", () => {
    const route = [to('stable.shop.svc.cluster.local', 100), to('canary.shop.svc.cluster.local', 0)];
    expect(byHost({ http: [testersRoute, primary(route)] }).writes(0, { routes: [testers] })).toEqual([]);
  });
});

const rule = { name: 'web', stableSubsetName: 'old', canarySubsetName: 'new' };
const subset = (name: string, weight: number) => to('web', weight, { subset: name });
const subsets = [{ name: 'old', labels: { app: 'web' } }, { name: 'new' }];
const bySubset = (route = [subset('old', 100), subset('new', 0)], settings = {}, steps: object[] = []) =>
  bench(
    { virtualService: { name: 'web' }, destinationRule: { ...rule, ...settings } },
    { stableService: undefined, canaryService: undefined, steps },
  )
    .with(virtualService, { http: [primary(route)] })
    .with(destinationRule, { subsets });

describe('splitting by subset', () => {
  it('pins each subset through its pointer, until the rule is released', () => {
    const mesh = bySubset();
    mesh.apply(mesh.read().pointers!.stable.pointAt('aaa'));
    expect(mesh.read().pointers).toMatchObject({ stable: { hash: 'aaa' }, canary: { hash: undefined } });
    expect(mesh.read().pointers!.stable.pointAt('aaa')).toEqual([]);
    expect(mesh.get(destinationRule).metadata.annotations).toEqual({
      'argo-rollouts.argoproj.io/managed-by-rollouts': 'web',
    });

    mesh.apply(releaseDestinationRule(mesh.get(destinationRule)));
    expect(mesh.get(destinationRule).spec.subsets).toEqual(subsets);
    expect(releaseDestinationRule(mesh.get(destinationRule))).toEqual([]);
  });

  it.each([
    [30, 50],
    [100, 0],
  ])('keeps the weight of an additional subset at a canary weight of %d', (canary, stable) => {
    const mesh = bySubset([subset('old', 80), subset('new', 0), subset('beta', 20)], {
      additionalSubsetNames: ['beta'],
    });
    mesh.set(canary);
    expect(httpOf(mesh)[0].route).toEqual([subset('old', stable), subset('new', canary), subset('beta', 20)]);
  });

  it("has an experiment's subset for as long as a route names it", () => {
    const mesh = bySubset();
    const order = (writes: any[]) => writes.map(({ target }) => target.kind);
    expect(order(mesh.set(0, { experiments: [anExperiment('trial', 20)] }))).toEqual([
      destinationRule,
      virtualService,
    ]);
    expect(mesh.get(destinationRule).spec.subsets[2]).toEqual({
      name: 'trial',
      labels: { [HASH]: 'trial-hash' },
    });
    expect(httpOf(mesh)[0].route[2]).toEqual(subset('trial', 20));
    expect(order(mesh.set(0))).toEqual([virtualService, destinationRule]);
    expect(mesh.get(destinationRule).spec.subsets).toEqual(subsets);
  });

  it("lets the planner put time between an experiment's subset and its route, at both ends", () => {
    const mesh = bySubset();
    const written = (split: object) => mesh.set(0, split).map(({ target }) => target.kind.kind);
    expect(written({ experiments: [anExperiment('trial', 0)] })).toEqual(['DestinationRule']);
    expect(written({ experiments: [anExperiment('trial', 20)] })).toEqual(['VirtualService']);
    expect(written({ leaving: ['trial'] })).toEqual(['VirtualService']);
    expect(httpOf(mesh)[0].route).toHaveLength(2);
    expect(written({})).toEqual(['DestinationRule']);
  });

  it("gives an experiment's subset the canary's traffic policy", () => {
    const trafficPolicy = { tls: { mode: 'SIMPLE' } };
    const mesh = bySubset().with(destinationRule, { subsets: [subsets[0], { name: 'new', trafficPolicy }] });
    mesh.set(0, { experiments: [anExperiment('trial', 0)] });
    expect(mesh.get(destinationRule).spec.subsets[2]).toMatchObject({ name: 'trial', trafficPolicy });
  });

  it('knows which pods a subset would pick, though Istio adds labels of its own', () => {
    const labels = { app: 'web', 'security.istio.io/tlsMode': 'istio', [HASH]: 'aaa' };
    const { stable, canary } = bySubset()
      .with(destinationRule, { subsets: [{ name: 'old', labels }] })
      .read().pointers!;
    const picks = (app: string) => stable.selects({ metadata: { labels: { app } } });
    expect([picks('web'), picks('api'), canary.selects({})]).toEqual([true, false, false]);
  });
});

const named = { virtualService: { name: 'web' } };
const trial = { experiment: { templates: [{ weight: 5, service: { name: 'new' } }] } };

it.each(
  [
    [bench({}), 'istio: needs exactly one of virtualService and virtualServices'],
    [bench(named, { canaryService: '' }), 'needs both stableService and canaryService, or a destinationRule'],
    [bench(named), 'istio.virtualService: VirtualService shop/web does not exist'],
    [byHost({}), 'has no route to weight'],
    [byHost({ http: [primary(), primary()] }), 'has 2 http routes, so routes must say which'],
    [byHost({ http: [primary()] }, { routes: ['main'] }), 'has no http route named main'],
    [byHost({ http: [primary()] }, { routes: ['reads'] }), 'reads is also in managedRoutes'],
    [
      byHost({ tcp: [{ route: pair() }] }, { tcpRoutes: [{ port: 1 }] }),
      'no tcp route that matches {"port":1}',
    ],
    [byHost({ http: [primary([to('stable')])] }), 'no destination for Service canary in http route primary'],
    [
      bench(named, { steps: [{ setHeaderRoute: aHeaderRoute('testers').header }] }).with(virtualService, {
        tcp: [{ route: pair() }],
      }),
      'header and mirror routes need a VirtualService with an http route',
    ],
    [bySubset(undefined, { name: 'gone' }), 'DestinationRule gone does not exist'],
    [bySubset(undefined, { canarySubsetName: 'next' }), 'DestinationRule web has no subset next'],
    [bySubset(undefined, { canarySubsetName: 'old' }), 'subset old is named twice'],
    [bySubset([subset('new', 0)]), 'no destination for subset old'],
    [bySubset(undefined, {}, [trial]), "an experiment's Service is named new, as a subset is"],
  ].map(([mesh, problem]) => ({ mesh, problem })) as any[],
)('refuses with "$problem"', ({ mesh, problem }) => {
  expect(mesh.problem()).toContain(problem);
});

it('passes over the settings for a protocol that the VirtualService lacks', () => {
  expect(byHost({ tcp: [{ route: pair() }] }, { routes: ['primary'] }).problem()).toBeUndefined();
});
