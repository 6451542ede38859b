import {
  aHeaderRoute,
  anExperiment,
  aTemplate,
  experimentStep,
  RouterBench,
} from '../../../../test/support/router-bench.ts';
import { kinds } from '../../../kube/kinds.ts';
import { gatewayKinds } from './objects.ts';

const { http, grpc, tcp, tls } = gatewayKinds;
const to = (name: string, weight?: number, port = 80) => ({
  name,
  port,
  ...(weight !== undefined && { weight }),
});
const pair = (canary = 0) => [to('stable', 100 - canary), to('canary', canary)];
const path = { type: 'PathPrefix', value: '/api' };
const api = { matches: [{ path }], backendRefs: pair() };
const testers = aHeaderRoute('testers');
const header = { type: 'Exact', name: 'x-test', value: 'yes' };

function bench(settings: unknown, { steps, rollout, ...routing }: any = {}) {
  const plugins = { 'argoproj-labs/gatewayAPI': settings };
  return new RouterBench(
    { steps, trafficRouting: { plugins, managedRoutes: [{ name: 'testers' }], ...routing } },
    rollout,
  );
}
const withRules = (rules: object[], more = {}) => bench({ httpRoute: 'web' }, more).with(http, { rules });
const rulesOf = (gateway: RouterBench) => gateway.get(http).spec.rules;

describe('weights', () => {
  it('reach every kind of route, in the namespace that is set', () => {
    const routes = {
      httpRoute: 'web',
      httpRoutes: [{ name: 'web' }],
      grpcRoute: 'web',
      tcpRoutes: [{ name: 'web' }],
      tlsRoute: 'web',
    };
    const gateway = bench({ namespace: 'edge', ...routes });
    for (const kind of [http, grpc, tcp, tls])
      gateway.with(kind, { rules: [{ backendRefs: pair() }] }, { namespace: 'edge' });
    expect(gateway.set(30)).toHaveLength(4);
    expect(gateway.get(tcp, 'web', 'edge').spec.rules).toEqual([{ backendRefs: pair(30) }]);
  });

  it('count as 1 when left out', () => {
    expect(withRules([{ backendRefs: [to('stable'), to('canary')] }]).read().canaryWeights).toEqual([50]);
  });

  it('add up to maxTrafficWeight', () => {
    const gateway = withRules([api], { maxTrafficWeight: 1000 });
    gateway.set(5);
    expect(rulesOf(gateway)[0].backendRefs).toEqual([to('stable', 995), to('canary', 5)]);
  });

  it('leave other rules and backends alone', () => {
    const others = [{ backendRefs: [to('stable')] }, { matches: [{ path }], backendRefs: [to('canary')] }];
    const namesake = { ...to('canary', 7), namespace: 'other' };
    const gateway = withRules([...others, { backendRefs: [namesake, ...pair()] }]);
    gateway.set(100);
    expect(rulesOf(gateway)).toEqual([...others, { backendRefs: [namesake, ...pair(100)] }]);
  });

  it.each([
    [{}, { 'rollouts.argoproj.io/gatewayapi-canary': 'in-progress' }],
    [{ inProgressLabelKey: 'busy', inProgressLabelValue: 'yes' }, { busy: 'yes' }],
    [{ disableInProgressLabel: true }, {}],
  ])('label the route while above 0, given %j', (settings, labels) => {
    const gateway = bench({ httpRoute: 'web', ...settings }).with(
      http,
      { rules: [api] },
      { labels: { team: 'a' } },
    );
    gateway.set(10);
    expect(gateway.get(http).metadata.labels).toEqual({ team: 'a', ...labels });
    gateway.set(0);
    expect(gateway.get(http).metadata.labels).toEqual({ team: 'a' });
  });
});

describe('weights too large for the consumer', () => {
  const [ALB, OTHER] = ['gateway.k8s.aws/alb', 'example.com/gateway'];
  const on = (
    controllerName: string | undefined,
    maxTrafficWeight: number,
    more = {},
    rules: object[] = [api],
  ) =>
    bench({ httpRoute: 'web' }, { maxTrafficWeight, ...more }).with(
      http,
      { rules },
      {},
      controllerName ? { parents: [{ controllerName }] } : undefined,
    );

  it.each([
    [ALB, 1000, 0, [100, 0]],
    [ALB, 1000, 1000, [0, 100]],
    [ALB, 1000, 1, [999, 1]],
    [ALB, 10_000, 125, [79, 1]],
    [ALB, 10_000, 3333, [999, 499]],
    [undefined, 1000, 0, [100, 0]],
    [undefined, 10_000, 1, [9999, 1]],
    [OTHER, 1000, 0, [1000, 0]],
    [OTHER, 10_000_000, 500_000, [950_000, 50_000]],
    [OTHER, 10_000_000, 1_234_567, [1_000_000, 140_845]],
    [OTHER, 10_000_000, 1, [1_000_000, 1]],
  ])(
    'on %s, out of %d, a weight of %d is written as %j and reads back',
    (controller, max, weight, written) => {
      const gateway = on(controller, max);
      gateway.set(weight);
      expect(rulesOf(gateway)[0].backendRefs.map((backend) => backend.weight)).toEqual(written);
    },
  );

  it('read as they are once somebody has changed them', () => {
    const gateway = on(ALB, 10_000);
    gateway.set(3333);
    rulesOf(gateway)[0].backendRefs = pair(50);
    expect(gateway.read().canaryWeights).toEqual([5000]);
  });

  it('are refused when no weights would do', () => {
    expect(on(ALB, 10_000, { steps: [{ setWeight: 3333 }, { setWeight: 1 }] }).problem()).toContain(
      'takes weights up to 999, which cannot express a share of 1 in 10000',
    );
    expect(on(ALB, 1000, {}, [{ backendRefs: [...pair(), to('legacy', 5)] }]).problem()).toContain(
      "cannot be scaled down beside another backend's weight",
    );
  });

  it("come with ALB's settle time", () => {
    expect([on(ALB, 100), on(OTHER, 100)].map((gateway) => gateway.settleSeconds())).toEqual([30, 10]);
  });
});

describe('a selector', () => {
  const labels = { app: 'web' };
  const selecting = () =>
    bench({
      httpRoutes: [{ name: 'named' }],
      httpRouteSelector: { matchLabels: labels },
      tcpRouteSelector: {},
    })
      .with(http, { rules: [api] }, { labels })
      .with(http, { rules: [api] }, { name: 'named', labels })
      .with(http, { rules: [api] }, { name: 'unlabelled' })
      .with(http, { rules: [api] }, { namespace: 'other', labels })
      .with(tcp, { rules: [{ backendRefs: pair() }] }, { name: 'db' });
  const namesIn = (writes: any[]) => writes.map(({ target }) => target.name);

  it('adds the routes that it matches to those that are named, each once', () => {
    expect(namesIn(selecting().set(20))).toEqual(['named', 'web', 'db']);
  });

  it('brings a route that gains its labels to the weight of the others', () => {
    const gateway = selecting();
    gateway.set(20);
    gateway.get(http, 'unlabelled').metadata.labels = labels;
    expect(gateway.read().canaryWeights).toEqual([20, 0, 20, 20]);
    expect(namesIn(gateway.set(20))).toEqual(['unlabelled']);
  });

  it('keeps a route that loses its labels until the canary has no weight', () => {
    const gateway = selecting();
    gateway.set(20);
    delete gateway.get(http).metadata.labels.app;
    expect(namesIn(gateway.set(50))).toContain('web');
    gateway.set(0);
    expect(gateway.get(http)).toMatchObject({ spec: { rules: [api] } });
    expect(namesIn(gateway.set(20))).not.toContain('web');
  });
});

it('keeps the label of a route that is shared with a Rollout at rest', () => {
  const gateway = withRules([api, { backendRefs: [to('old', 100), to('new', 0)] }]);
  const plugins = { 'argoproj-labs/gatewayAPI': { httpRoute: 'web' } };
  const resting = new RouterBench(
    { stableService: 'old', canaryService: 'new', trafficRouting: { plugins } },
    { metadata: { name: 'api' } },
  ).beside(gateway);
  gateway.set(20);
  expect(resting.writes(0)).toEqual([]);
});

describe('header routes', () => {
  it('narrow a copy of each weighted rule, and leave no trace', () => {
    const filters = [{ type: 'URLRewrite' }];
    const own = [{ ...api, filters }, { backendRefs: pair() }];
    const gateway = withRules(own);
    gateway.set(0, { routes: [testers] });
    expect(rulesOf(gateway).slice(2)).toEqual([
      { name: 'testers', matches: [{ path, headers: [header] }], filters, backendRefs: [to('canary', 1)] },
      { name: 'testers-1', matches: [{ headers: [header] }], backendRefs: [to('canary', 1)] },
    ]);
    expect(gateway.read().hasMatchRoutes).toBe(true);
    gateway.set(0);
    expect(rulesOf(gateway)).toEqual(own);
  });

  it('keep every setting of the rule, and follow an edit to it', () => {
    const settings = {
      timeouts: { request: '3s' },
      retry: { attempts: 2 },
      sessionPersistence: { type: 'Cookie' },
    };
    const gateway = withRules([api]);
    gateway.set(0, { routes: [testers] });
    Object.assign(rulesOf(gateway)[0], settings);
    gateway.set(0, { routes: [testers] });
    expect(rulesOf(gateway)[1]).toMatchObject({ name: 'testers', ...settings });
  });

  it('are left out rather than have the weights refused with them', () => {
    const gateway = withRules(Array(9).fill(api));
    gateway.force(10, { routes: [testers] });
    expect(rulesOf(gateway)).toHaveLength(9);
  });

  it('take a prefix as text', () => {
    const gateway = withRules([api]);
    gateway.set(0, { routes: [aHeaderRoute('testers', { prefix: 'v1.2+' })] });
    expect(rulesOf(gateway)[1].matches[0].headers).toEqual([
      { ...header, type: 'RegularExpression', value: 'v1\\.2\\+.*' },
    ]);
  });

  const unnamed = {
    matches: [{ path, headers: [header] }],
    backendRefs: [{ group: '', kind: 'Service', ...to('canary', 1) }],
  };

  it("are recognised in the plugin's form, with no name", () => {
    const gateway = withRules([api, unnamed]);
    expect(gateway.writes(0, { routes: [testers] })).toEqual([]);
    gateway.set(0);
    expect(rulesOf(gateway)).toEqual([api]);
  });

  it("are not confused with a user's own rule for the canary", () => {
    expect(withRules([api, { ...unnamed, name: 'preview' }]).writes(0)).toEqual([]);
    expect(withRules([api, unnamed], { managedRoutes: [] }).writes(0)).toEqual([]);
  });

  it('are repaired', () => {
    const gateway = withRules([api, { name: 'testers', matches: [{ path }], backendRefs: [to('canary')] }]);
    gateway.set(0, { routes: [testers] });
    expect(rulesOf(gateway)).toMatchObject([api, { matches: [{ headers: [header] }] }]);
  });

  it('skip a listed route without useHeaderRoutes', () => {
    const gateway = bench({
      httpRoutes: [{ name: 'web' }],
      grpcRoutes: [{ name: 'web', useHeaderRoutes: true }],
    })
      .with(http, { rules: [api] })
      .with(grpc, { rules: [{ backendRefs: pair() }] });
    expect(gateway.set(0, { routes: [testers] })).toMatchObject([{ target: { kind: grpc } }]);
  });
});

const withTargetPort = (targetPort: number | string, more: object) =>
  withRules([api], more).with(kinds.service, { ports: [{ port: 80, targetPort }] }, { name: 'canary' });

it.each([8080, 'http'])('sends an experiment to the container port behind targetPort %j', (targetPort) => {
  const template = { spec: { containers: [{ ports: [{ name: 'http', containerPort: 8080 }] }] } };
  const gateway = withTargetPort(targetPort, { rollout: { spec: { template } } });
  gateway.set(10, { experiments: [anExperiment('trial', 20)] });
  expect(rulesOf(gateway)[0].backendRefs).toEqual([
    to('stable', 70),
    to('canary', 10),
    to('trial', 20, 8080),
  ]);
  gateway.set(0);
  expect(rulesOf(gateway)).toEqual([api]);
});

const stepFor = ({ header: setHeaderRoute }: typeof testers) => ({ steps: [{ setHeaderRoute }] });

it.each([
  { gateway: bench({}), problem: 'plugins["argoproj-labs/gatewayAPI"]: names no route' },
  { gateway: bench('web'), problem: 'expected object' },
  { gateway: bench({ httproute: 'web' }), problem: 'httproute: unknown field' },
  { gateway: bench({ httpRouteSelector: {} }), problem: 'httpRouteSelector: there is no HTTPRoute in shop' },
  {
    gateway: bench({ tlsRouteSelector: { matchExpressions: [{ key: 'a', operator: 'Like' }] } }),
    problem: 'tlsRouteSelector.matchExpressions[0].operator',
  },
  {
    gateway: bench({ httpRouteSelector: {} }).with(http, { rules: [] }),
    problem: 'httpRouteSelector: HTTPRoute shop/web has no rule with both',
  },
  {
    gateway: withRules([{ ...api, matches: Array(64).fill({ path }) }, api], stepFor(testers)),
    problem: 'would have 130 matches',
  },
  { gateway: bench({ tcpRoutes: [{}] }), problem: 'tcpRoutes[0].name: required' },
  { gateway: bench({ grpcRoute: 'web' }), problem: 'grpcRoute: GRPCRoute shop/web does not exist' },
  { gateway: withRules([{ backendRefs: [to('stable')] }]), problem: 'no rule with both stable and canary' },
  {
    gateway: bench({ httpRoutes: [{ name: 'web' }] }, stepFor(testers)).with(http, { rules: [api] }),
    problem: 'a listed one with useHeaderRoutes',
  },
  { gateway: withRules([api], stepFor(aHeaderRoute('QA'))), problem: 'cannot name a rule "QA"' },
  {
    gateway: withRules([{ ...api, name: 'testers' }], stepFor(testers)),
    problem: 'has a weighted rule named testers',
  },
  { gateway: withRules(Array(9).fill(api), stepFor(testers)), problem: 'would have 18 rules' },
  {
    gateway: withRules([{ ...api, matches: [{ headers: [header] }] }], stepFor(testers)),
    problem: 'cannot match the header x-test twice',
  },
  {
    gateway: withTargetPort('http', {
      steps: [experimentStep],
      rollout: { spec: { template: aTemplate({ containerPort: 9090 }) } },
    }),
    problem: 'no container declares the one that port 80 of Service canary leads to',
  },
])('refuses with "$problem"', ({ gateway, problem }) => {
  expect(gateway.problem()).toContain(problem);
});
