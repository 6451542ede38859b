import { merged } from '../../../shared/plan/writes.ts';
import { canaryLabels } from '../estate.ts';
import { httpRouter } from './http-route.ts';
import { ingressRouter } from './ingress.ts';

const run: any = { metadata: { uid: 'run-1' } };
const metadata = { name: 'web', namespace: 'shop', resourceVersion: '1' };
const routing = (http?: object, inLanes = ['web']): any => ({
  run,
  forked: ['web'],
  inLanes: () => inLanes,
  toCanary: () => (http ? inLanes : []),
  http,
});
const header = { name: 'tester', value: 'yes' };

describe('an HTTPRoute', () => {
  const routeWith = (rules: object[]): any => ({ metadata, spec: { rules } });
  const writesFor = (rules: object[], ...wanted: Parameters<typeof routing>): any[] =>
    httpRouter.write({ httpRoutes: [routeWith(rules)] } as any, routing(...wanted));
  const after = (...args: Parameters<typeof writesFor>) => writesFor(...args)[0].patch.spec.rules;

  const path = { type: 'PathPrefix', value: '/api' };
  const elsewhere = { backendRefs: [{ name: 'web', namespace: 'bank', weight: 7 }] };
  const rules = [
    {
      matches: [{ path }],
      backendRefs: [
        { name: 'web', weight: 3 },
        { name: 'legacy', weight: 1 },
      ],
    },
    elsewhere,
  ];

  it("splits the Service's own share, and leaves other backends theirs", () => {
    const backendRefs = [
      { name: 'web-stable', weight: 240 },
      { name: 'web-canary', weight: 60 },
      { name: 'legacy', weight: 100 },
    ];
    expect(after(rules, { weight: 20 })).toEqual([{ matches: [{ path }], backendRefs }, elsewhere]);
  });

  it('gets a narrower rule for matches', () => {
    const filters = [{ type: 'RequestHeaderModifier' }];
    expect(after(rules, { matches: [{ headers: [header] }], filters })[2]).toEqual({
      name: '0.canary.rollout.kusionstack.io',
      matches: [{ path, headers: [header] }],
      filters,
      backendRefs: [
        { name: 'web-canary', weight: 3 },
        { name: 'legacy', weight: 1 },
      ],
    });
  });

  it.each([{ weight: 1 }, { weight: 100 }, { weight: 0 }, { matches: [{ headers: [header] }] }])(
    'is written once for %j, and comes back as it was, with a rule that was added meanwhile',
    (http) => {
      const during = after(rules, http);
      expect(writesFor(during, http)).toEqual([]);
      const added = { backendRefs: [{ name: 'docs' }] };
      expect(after([added, ...during], undefined, [])).toEqual([added, ...rules]);
    },
  );

  it("is not rewritten because of the server's defaults, or a name that it drops", () => {
    const http = { matches: [{ headers: [header] }] };
    const during = after(rules, http);
    during[2] = merged(during[2], {
      name: null,
      matches: [{ path, headers: [{ ...header, type: 'Exact' }] }],
    });
    expect(writesFor(during, http)).toEqual([]);
  });

  it('is refused if its weights are too large to split', () => {
    const heavy = routeWith([{ backendRefs: [{ name: 'web', weight: 10_001 }] }]);
    expect(httpRouter.problem(heavy, routing({ weight: 5 }), {} as any)).toContain('cannot be split');
  });
});

describe('an Ingress', () => {
  const to = (name: string) => ({ service: { name, port: { number: 80 } } });
  const ingress = (service: string): any => ({
    metadata,
    spec: { defaultBackend: to(service), rules: [{ http: { paths: [{ backend: to(service) }] } }] },
  });
  const writesFor = (ingresses: object[], wanted: any): any[] =>
    ingressRouter.write({ ingresses } as any, wanted);

  it('gets a canary Ingress that matches one header', () => {
    const matches = [{ headers: [{ ...header, type: 'RegularExpression' }] }];
    const [{ object }] = writesFor([ingress('web-stable')], routing({ matches }));
    expect(object.spec).toEqual(ingress('web-canary').spec);
    expect(object.metadata.annotations).toEqual({
      'nginx.ingress.kubernetes.io/canary': 'true',
      'nginx.ingress.kubernetes.io/canary-by-header': 'tester',
      'nginx.ingress.kubernetes.io/canary-by-header-pattern': 'yes',
    });
    expect(writesFor([ingress('web-stable'), object], routing({ matches }))).toEqual([]);
  });

  it('loses its canary before it gets its own Service back', () => {
    const copy = merged(ingress('web-canary'), {
      metadata: { name: 'web-canary', labels: canaryLabels(run) },
    });
    const [deletion, restoring] = writesFor([ingress('web-stable'), copy], routing(undefined, []));
    expect(deletion).toMatchObject({ op: 'delete', target: { name: 'web-canary' } });
    expect(merged(ingress('web-stable'), restoring.patch)).toEqual(ingress('web'));
  });

  it.each([
    [{ filters: [{}] }, [], 'filters'],
    [{ matches: [{ queryParams: [header] }] }, [], 'just one header'],
    [{ weight: 5 }, [{ metadata: { name: 'web-canary' } }], 'Ingress web-canary exists already'],
  ])('is refused what NGINX cannot do (%#)', (http, ingresses, problem) => {
    expect(ingressRouter.problem(ingress('web'), routing(http), { ingresses } as any)).toContain(problem);
  });
});
