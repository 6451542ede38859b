import { aPath, aRule } from '../../../test/support/ingresses.ts';
import { RouterBench } from '../../../test/support/router-bench.ts';
import { kinds } from '../../kube/kinds.ts';

const { ingress } = kinds;
const CANARY = 'web-web-canary';
const ownerReferences = [{ uid: 'web-uid', controller: true }];
const to = (service: string) => aPath(service, { port: 80 });
const prefixed = (annotations: object) =>
  Object.fromEntries(
    Object.entries(annotations).map(([name, value]) => [`nginx.ingress.kubernetes.io/${name}`, value]),
  );

const bench = (nginx = {}, more = {}) =>
  new RouterBench({ trafficRouting: { nginx: { stableIngress: 'web', ...nginx }, ...more } }).with(ingress, {
    rules: [aRule(to('stable'))],
  });
const withCanary = (annotations: object, spec: object = { rules: [aRule(to('canary'))] }) =>
  bench().with(ingress, spec, { name: CANARY, ownerReferences, annotations: prefixed(annotations) });

it('copies the class, TLS and the paths that use the stable Service, and stays at weight 0', () => {
  const kept = { ingressClassName: 'nginx', tls: [{ secretName: 'tls' }] };
  const nginx = bench({
    additionalIngressAnnotations: { 'canary-by-header': 'x-test', 'canary-weight': '99' },
    canaryIngressAnnotations: { team: 'shop' },
  }).with(
    ingress,
    {
      ...kept,
      defaultBackend: {},
      rules: [aRule(to('stable'), to('api')), aRule(to('api')), { host: 'bare' }],
    },
    { annotations: { 'kubernetes.io/ingress.class': 'edge', other: 'x' } },
  );
  nginx.set(20);
  nginx.set(0);
  const { metadata, spec } = nginx.get(ingress, CANARY);
  expect(spec).toEqual({ ...kept, rules: [aRule(to('canary'))] });
  expect(metadata.ownerReferences).toMatchObject(ownerReferences);
  expect(metadata.annotations).toEqual({
    'kubernetes.io/ingress.class': 'edge',
    team: 'shop',
    ...prefixed({ canary: 'true', 'canary-weight': '0', 'canary-by-header': 'x-test' }),
  });
});

it('copies what NGINX does not inherit: a default backend, and how to balance', () => {
  const balancing = prefixed({ 'upstream-hash-by': '$request_uri' });
  const nginx = bench().with(
    ingress,
    { defaultBackend: to('stable').backend, rules: [aRule(to('stable'))] },
    { annotations: { ...balancing, ...prefixed({ 'rewrite-target': '/' }) } },
  );
  nginx.set(20);
  const { metadata, spec } = nginx.get(ingress, CANARY);
  expect(spec.defaultBackend).toEqual(to('canary').backend);
  expect(metadata.annotations).toEqual({
    ...balancing,
    ...prefixed({ canary: 'true', 'canary-weight': '20' }),
  });
});

it('gives canaries distinct and legal names when cutting would not', () => {
  const stem = 'a'.repeat(241);
  const stableIngresses = [`${stem}b.one`, `${stem}b.two`, `${stem}.three`];
  const nginx = bench({ stableIngress: '', stableIngresses });
  for (const name of stableIngresses) nginx.with(ingress, { rules: [aRule(to('stable'))] }, { name });
  const names = nginx.set(5).map(({ target }) => target.name);
  expect(new Set(names).size).toBe(3);
  for (const name of names) expect(name).toMatch(/^(?=.{1,253}$)web-a+(-\d+)?-canary$/);
});

it('keeps a canary for each stable Ingress, out of maxTrafficWeight, with a name that fits', () => {
  const long = 'a'.repeat(250);
  const nginx = bench({ stableIngress: '', stableIngresses: ['web', long] }, { maxTrafficWeight: 1000 });
  const writes = nginx.with(ingress, { rules: [aRule(to('stable'))] }, { name: long }).set(5);
  expect(writes.map(({ target }) => target.name)).toEqual([CANARY, `web-${'a'.repeat(242)}-canary`]);
  expect(nginx.get(ingress, CANARY).metadata.annotations).toMatchObject(
    prefixed({ 'canary-weight-total': '1000' }),
  );
});

it("writes nothing over Argo's canary, or over annotations that others added", () => {
  expect(withCanary({ canary: 'true', 'canary-weight': '20', theirs: 'x' }).set(20)).toEqual([]);
});

it.each([
  [{ canary: 'true', 'canary-weight': '100', 'canary-weight-total': '1000' }, 10],
  [{ canary: 'true', 'canary-weight': '5', 'canary-weight-total': '10' }, 5],
  [{ canary: 'True', 'canary-weight': '500' }, 100],
  [{ canary: 'true', 'canary-weight': 'half' }, 0],
  [{ canary: 'false', 'canary-weight': '50' }, 0],
])('reads %j as %d, and repairs it', (annotations, weight) => {
  const nginx = withCanary(annotations);
  expect(nginx.read().canaryWeights).toEqual([weight]);
  expect(nginx.set(30)).toHaveLength(1);
});

it('drops what the stable Ingress no longer has', () => {
  const nginx = withCanary({}, { tls: [{ secretName: 'old' }], rules: [aRule(to('old'))] });
  nginx.set(0);
  expect(nginx.get(ingress, CANARY).spec).toEqual({ rules: [aRule(to('canary'))] });
});

it.each([
  { nginx: bench({ stableIngresses: ['web'] }), problem: 'set either stableIngress or stableIngresses' },
  { nginx: bench({ stableIngress: 'lost' }), problem: 'nginx.stableIngress: Ingress lost does not exist' },
  { nginx: bench().with(ingress, { rules: [aRule(to('api'))] }), problem: 'no rule whose backend is stable' },
  { nginx: bench().with(ingress, {}, { name: CANARY }), problem: 'does not belong to this Rollout' },
  { nginx: bench({}, { maxTrafficWeight: 10 }), problem: 'must be at least 100 with nginx, not 10' },
  {
    nginx: bench({ additionalIngressAnnotations: { 'canary-weight-total': '1000' } }),
    problem: 'canary-weight-total is 1000, so maxTrafficWeight must be too',
  },
])('refuses with "$problem"', ({ nginx, problem }) => {
  expect(nginx.problem()).toContain(problem);
});
