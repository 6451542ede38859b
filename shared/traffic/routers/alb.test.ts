import {
  action,
  aPath,
  aRule,
  CLAIMS,
  conditions,
  forward,
  OLD_CLAIMS,
} from '../../../test/support/ingresses.ts';
import {
  aHeaderRoute,
  anExperiment,
  aTemplate,
  experimentStep,
  RouterBench,
} from '../../../test/support/router-bench.ts';
import { kinds } from '../../kube/kinds.ts';

const { ingress } = kinds;

function bench({
  alb = {},
  canary = {},
  status = {},
  spec = {},
  annotations = {},
  ports = [{ port: 80 }] as object[],
  rules = [aRule(aPath('stable'))] as object[],
} = {}) {
  const trafficRouting = {
    alb: { ingress: 'web', servicePort: 80, ...alb },
    managedRoutes: [{ name: 'testers' }],
  };
  return new RouterBench({ trafficRouting, ...canary }, { status, spec })
    .with(ingress, { rules }, { annotations })
    .with(kinds.service, { ports }, { name: 'canary' });
}
const annotationsOf = (alb: RouterBench, name = 'web') => alb.get(ingress, name).metadata.annotations;
const routes = [aHeaderRoute('testers')];

describe('weights', () => {
  it('go in an action that lists the canary, then experiments, then stable', () => {
    const alb = bench({ alb: { stickinessConfig: { enabled: true, durationSeconds: 60 } } });
    alb.set(10, { experiments: [anExperiment('trial', 5)] });
    const sticky = { TargetGroupStickinessConfig: { Enabled: true, DurationSeconds: 60 } };
    expect(annotationsOf(alb)).toEqual({
      [action('stable')]: forward({ canary: 10, trial: 5, stable: 85 }, sticky),
      [CLAIMS]: `{"web":["${action('stable')}"]}`,
    });
    expect(alb.read().experimentWeight).toBe(5);
  });

  it('reach a second Ingress though the first has them already', () => {
    const alb = bench({ alb: { ingress: undefined, ingresses: ['web', 'inner'] } });
    alb.with(ingress, { rules: [aRule(aPath('stable'))] }, { name: 'inner' });
    alb.apply(alb.writes(30).slice(0, 1));
    expect(alb.read().canaryWeights).toEqual([30, 0]);
    expect(alb.set(30)).toMatchObject([{ target: { name: 'inner' } }]);
  });

  it('follow the sides of ping-pong, under the root Service and a prefix', () => {
    const alb = bench({
      alb: { rootService: 'root', annotationPrefix: 'example.com' },
      canary: { pingPong: { pingService: 'ping', pongService: 'pong' } },
      status: { canary: { stablePingPong: 'ping' } },
      rules: [aRule(aPath('root'))],
      annotations: { 'example.com/actions.root': forward({ ping: 100, pong: 0 }) },
    });
    expect(alb.read().canaryWeights).toEqual([0]);
    alb.set(20);
    expect(annotationsOf(alb)['example.com/actions.root']).toBe(forward({ pong: 20, ping: 80 }));
  });

  it.each([
    ['weights that do not add up to 100', forward({ canary: 1, stable: 3 }), 25],
    ['no weight at all', forward({ canary: 0, stable: 0 }), 0],
    [
      'lower-case keys',
      '{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"canary","servicePort":80}]}}',
      100,
    ],
    ['a fixed response', '{"type":"fixed-response"}', 0],
    ['broken JSON', '{', 0],
  ])('are read from %s, and repaired', (_, json, weight) => {
    const alb = bench({ annotations: { [action('stable')]: json } });
    expect(alb.read()).toMatchObject({ canaryWeights: [weight], experimentWeight: 0 });
    expect(alb.set(25)).toHaveLength(1);
  });
});

describe('an experiment', () => {
  const targetsOf = (alb: RouterBench) =>
    JSON.parse(annotationsOf(alb)[action('stable')]).ForwardConfig.TargetGroups;
  const template = aTemplate({ name: 'metrics', containerPort: 9090 }, { name: 'http', containerPort: 8080 });

  it.each([8080, 'http'])('is reached on the container port behind targetPort %j', (targetPort) => {
    const alb = bench({ ports: [{ port: 80, targetPort }], spec: { template } });
    alb.set(0, { experiments: [anExperiment('trial', 5)] });
    expect(targetsOf(alb)[1]).toEqual({ ServiceName: 'trial', ServicePort: '8080', Weight: 5 });
  });

  it('goes by its own pods, and is left out if they lack the port', () => {
    const alb = bench({ ports: [{ port: 80, targetPort: 'http' }], spec: { template } });
    const experiments = [
      { ...anExperiment('old', 5), template: aTemplate({ name: 'http', containerPort: 3000 }) },
      { ...anExperiment('deaf', 5), template: aTemplate() },
    ];
    alb.set(0, { experiments });
    expect(targetsOf(alb).slice(1)).toEqual([
      { ServiceName: 'old', ServicePort: '3000', Weight: 5 },
      { ServiceName: 'stable', ServicePort: '80', Weight: 95 },
    ]);
  });

  it('is listed at weight 0, which gives it a target group, and not once it is leaving', () => {
    const alb = bench();
    alb.set(0, { experiments: [anExperiment('trial', 0)] });
    expect(annotationsOf(alb)[action('stable')]).toBe(forward({ canary: 0, trial: 0, stable: 100 }));
    alb.set(0, { leaving: ['trial'] });
    expect(annotationsOf(alb)[action('stable')]).toBe(forward({ canary: 0, stable: 100 }));
  });
});

const ranges = (...values: string[]) => JSON.stringify([{ field: 'source-ip', sourceIpConfig: { values } }]);
const crowded = {
  rules: [aRule(aPath('stable', { path: '/shop' }))],
  annotations: { [conditions('stable')]: ranges('192.0.2.0/24', '198.51.100.0/24') },
};
const withHeader = (name: string, ...values: string[]) => ({
  steps: [
    { setHeaderRoute: { name, match: values.map((exact) => ({ headerName: 'x', headerValue: { exact } })) } },
  ],
});

describe('a header route', () => {
  const transforms = (name: string) => `alb.ingress.kubernetes.io/transforms.${name}`;
  const rewrite = '[{"type":"url-rewrite","urlRewriteConfig":{"rewrites":[{"regex":"^/a","replace":"/"}]}}]';

  it("has the root's transforms for as long as it exists", () => {
    const alb = bench({ annotations: { [transforms('stable')]: rewrite } });
    alb.set(0, { routes });
    expect(annotationsOf(alb)[transforms('testers')]).toBe(rewrite);
    alb.set(0);
    expect(JSON.stringify(alb.get(ingress))).not.toContain('testers');
  });

  it('leaves alone the transforms that a user gave it', () => {
    const alb = bench({ annotations: { [transforms('testers')]: rewrite } });
    alb.set(0, { routes });
    alb.set(0);
    expect(annotationsOf(alb)[transforms('testers')]).toBe(rewrite);
  });

  it('may have 5 condition values, and is never written with more', () => {
    const canary = withHeader('testers', 'yes');
    const five = bench({
      ...crowded,
      canary,
      annotations: { [conditions('stable')]: ranges('192.0.2.0/24') },
    });
    five.set(10, { routes });
    const six = bench({ ...crowded, canary });
    six.force(10, { routes });
    expect([five, six].map((alb) => alb.read().hasMatchRoutes)).toEqual([true, false]);
  });

  const api = aPath('api', { path: '/api', port: 80 });

  it("goes before each of the root's paths and no others, and leaves no trace", () => {
    const exact = { path: '/cart', pathType: 'Exact' };
    const rules = [aRule(api, aPath('stable'), aPath('stable', exact)), aRule(api), { host: 'bare.example' }];
    const alb = bench({ rules });
    alb.set(0);
    const before = annotationsOf(alb);

    alb.set(0, { routes });
    expect(alb.read().hasMatchRoutes).toBe(true);
    expect(annotationsOf(alb)[action('testers')]).toBe(forward({ canary: 100 }));
    expect(alb.get(ingress).spec.rules).toEqual([
      aRule(api, aPath('testers'), aPath('stable'), aPath('testers', exact), aPath('stable', exact)),
      ...rules.slice(1),
    ]);

    alb.set(0);
    expect(alb.read().hasMatchRoutes).toBe(false);
    expect(annotationsOf(alb)).toEqual(before);
    expect(alb.get(ingress).spec.rules).toEqual(rules);
  });

  it("joins the values of one header, and keeps the root's conditions", () => {
    const office = { field: 'source-ip', sourceIpConfig: { values: ['192.0.2.0/24'] } };
    const alb = bench({ annotations: { [conditions('stable')]: JSON.stringify([office]) } });
    const match = ['a', 'b'].map((exact) => ({ headerName: 'x', headerValue: { exact } }));
    alb.set(0, { routes: [{ name: 'testers', header: { match } }] });
    expect(JSON.parse(annotationsOf(alb)[conditions('testers')])).toEqual([
      { field: 'http-header', httpHeaderConfig: { httpHeaderName: 'x', values: ['a', 'b'] } },
      office,
    ]);
  });

  it('is left as Argo wrote it, until it goes', () => {
    const alb = bench({
      rules: [
        aRule(aPath('testers', { path: '/*', pathType: 'ImplementationSpecific' }), api, aPath('stable')),
      ],
      annotations: {
        [action('stable')]: forward({ canary: 20, stable: 80 }),
        [action('testers')]: forward({ canary: 100 }),
        [conditions('testers')]:
          String.raw`[{"field":"http-header","httpHeaderConfig":{"httpHeaderName":"x-test","values":["a\u0026b"]}}]`,
        [CLAIMS]: JSON.stringify({ web: [action('testers'), conditions('testers'), action('stable')] }),
      },
    });
    expect(alb.set(20, { routes: [aHeaderRoute('testers', { exact: 'a&b' })] })).toEqual([]);
    alb.set(20);
    expect(alb.get(ingress).spec.rules).toEqual([aRule(api, aPath('stable'))]);
  });

  it('is seen and removed after managedRoutes has dropped it', () => {
    const alb = bench();
    alb.set(0, { routes });
    alb.routing.config.managedRoutes = [];
    expect(alb.read().hasMatchRoutes).toBe(true);
    alb.set(0);
    expect(JSON.stringify(alb.get(ingress))).not.toContain('testers');
  });
});

it("leaves other Rollouts' actions and claims alone, in either form", () => {
  const theirs = {
    [action('api')]: forward({ api: 100 }),
    [OLD_CLAIMS]: `old:${action('old')},web:${action('stable')}`,
  };
  const alb = bench({ annotations: { ...theirs, [CLAIMS]: `{"zoo":["${action('api')}"]}` } });
  alb.set(10);
  expect(annotationsOf(alb)).toMatchObject({
    ...theirs,
    [CLAIMS]: `{"web":["${action('stable')}"],"zoo":["${action('api')}"]}`,
  });
});

it.each([
  [{ alb: { ingress: '' } }, 'alb: set either ingress or ingresses'],
  [{ alb: { ingresses: ['web'] } }, 'alb: set either ingress or ingresses'],
  [{ alb: { ingress: 'lost' } }, 'alb.ingress: Ingress lost does not exist'],
  [{ alb: { servicePort: 0 } }, 'alb.servicePort: must be from 1 to 65535, not 0'],
  [{ alb: { stickinessConfig: { enabled: true, durationSeconds: 0 } } }, 'must be from 1 to 604800, not 0'],
  [{ alb: { rootService: 'testers' } }, 'managedRoutes: testers is the name of the ALB action'],
  [{ rules: [aRule(aPath('stable', { port: 80 }))] }, 'backend is stable with the port name use-annotation'],
  [{ alb: { servicePort: 443 } }, 'alb.servicePort: Service canary has no port 443'],
  [{ alb: { rootService: 'a'.repeat(56) } }, 'too long to name an action'],
  [{ ...crowded, canary: withHeader('testers', 'yes') }, 'shop.example/shop would have 6 condition values'],
  [{ canary: withHeader('testers', 'a', 'b', 'c', 'd') }, '4 values for one header, and an ALB allows 3'],
  [{ canary: withHeader('testers', 'a'.repeat(129)) }, '128 in its value'],
  [{ canary: withHeader('a'.repeat(53), 'yes') }, 'at most 52'],
  [
    { canary: { steps: [experimentStep] }, spec: { template: aTemplate({ containerPort: 9090 }) } },
    'has no port for an experiment',
  ],
  [
    {
      canary: { steps: [experimentStep] },
      annotations: { 'alb.ingress.kubernetes.io/target-type': 'instance' },
    },
    'has no node port',
  ],
  [
    { canary: { steps: [{ experiment: { templates: Array(4).fill({ weight: 5 }) } }] } },
    'would need 6 target groups',
  ],
  [{ annotations: { [CLAIMS]: '[]' } }, 'is not a JSON object of lists'],
  [{ annotations: { [CLAIMS]: `{"api":["${action('testers')}"]}` } }, 'managed by Rollout api'],
  [{ annotations: { [OLD_CLAIMS]: `api:${action('stable')}` } }, 'managed by Rollout api'],
])('refuses %j', (options, problem) => {
  expect(bench(options).problem()).toContain(problem);
});
