import { prepareInstall } from './prepare.ts';

const anObject = (apiVersion: string, kind: string, metadata = {}, spec?: object) => ({
  apiVersion,
  kind,
  metadata: { name: 'shop', ...metadata },
  ...(spec && { spec }),
});
const chartLabels = { app: 'shop', version: '1', release: 'web-0' };
const aDeployment = (metadata = {}, spec = {}) =>
  anObject(
    'apps/v1',
    'Deployment',
    { name: 'web-0-shop', ...metadata },
    {
      selector: { matchLabels: chartLabels },
      template: { metadata: { labels: chartLabels }, spec: { newField: true } },
      ...spec,
    },
  );
const aService = (metadata = {}) =>
  anObject('v1', 'Service', metadata, { selector: chartLabels, ports: [{ port: 80 }] });
const aHook = (hook: string) =>
  anObject('batch/v1', 'Job', { name: hook, annotations: { 'helm.sh/hook': hook } });
const least = [aDeployment(), aService()];
const production = { labels: { 'shipper-lb': 'production' } };

const prepare = (objects, more = {}): any =>
  prepareInstall(objects, { application: 'web', release: 'web-0', namespace: 'shop', ...more });
const addresses = ({ value }) =>
  value.objects.map(({ kind, object: { metadata } }) =>
    [metadata.namespace, kind.plural, metadata.name].join('/'),
  );

it("makes the objects the Release's, with no pods, and leaves its input alone", () => {
  const objects = [aDeployment({}, { replicas: 3 }), aService()];
  const before = structuredClone(objects);
  const { value } = prepare(objects, { labels: { team: 'a' } });
  const labels = { team: 'a', 'shipper-app': 'web', 'shipper-release': 'web-0', 'shipper-owned-by': 'web-0' };
  const [service, deployment] = value.objects.map(({ object }) => object);

  expect(value.replicas).toBe(3);
  expect(deployment.spec).toEqual({
    replicas: 0,
    selector: { matchLabels: { ...chartLabels, ...labels } },
    template: { metadata: { labels: { ...chartLabels, ...labels } }, spec: { newField: true } },
  });
  expect(service.metadata.labels).toEqual({ ...labels, ...production.labels });
  expect(objects).toEqual(before);
});

it("gives the production Service a selector that fits every Release's pods, and leaves the others theirs", () => {
  const { value } = prepare([aDeployment(), aService(production), aService({ name: 'preview' })]);
  expect(value.objects.slice(0, 2).map(({ object }) => object.spec.selector)).toEqual([
    chartLabels,
    { 'shipper-app': 'web', 'shipper-traffic-status': 'enabled' },
  ]);
  expect(value.replicas).toBe(1);
});

it('orders objects for installation, finds their addresses, and leaves tests out', () => {
  const objects = [
    anObject('networking.k8s.io/v1', 'NetworkPolicy'),
    anObject('example.com/v1', 'Mouse', { annotations: { 'towpath.dev/plural': 'mice' } }),
    anObject('networking.k8s.io/v1', 'Ingress'),
    aHook('test'),
    aHook('pre-install'),
    ...least,
    anObject('v1', 'Secret', { namespace: 'shop' }),
  ];
  expect(addresses(prepare(objects))).toEqual([
    'shop/secrets/shop',
    'shop/services/shop',
    'shop/deployments/web-0-shop',
    'shop/jobs/pre-install',
    'shop/ingresses/shop',
    'shop/mice/shop',
    'shop/networkpolicies/shop',
  ]);
});

it.each([
  [
    'is in namespace kube-system',
    'kube-system/secrets/shop',
    anObject('v1', 'Secret', { namespace: 'kube-system' }),
  ],
  ['is cluster-scoped', '/namespaces/shop', anObject('v1', 'Namespace')],
  [
    'is cluster-scoped',
    '/clusterrolebindings/shop',
    anObject('rbac.authorization.k8s.io/v1', 'ClusterRoleBinding', { namespace: 'shop' }),
  ],
  [
    'is cluster-scoped',
    '/widgets/shop',
    anObject('example.com/v1', 'Widget', { annotations: { 'towpath.dev/scope': 'Cluster' } }),
  ],
])('refuses an object that %s, unless the operator allows %s', (words, address, object) => {
  expect(prepare([...least, object]).problem).toContain(`${words}, and a chart may install only into shop`);
  expect(addresses(prepare([...least, object], { chartScope: 'cluster' }))).toContain(address);
});

it.each([
  ['exactly one apps/v1 Deployment in its namespace, and has none', [aService()]],
  ['has "second", "web-0-shop"', [...least, aDeployment({ name: 'second' })]],
])('refuses the wrong Deployments: %s', (words, objects) => {
  expect(prepare(objects)).toEqual({
    ok: false,
    reason: 'WrongChartDeployments',
    problem: expect.stringContaining(words),
  });
});

it.each([
  ['Deployment "web-0-shop": spec.replicas', [aDeployment({}, { replicas: '3' }), aService()]],
  ['labelled shipper-lb=production, and has none', [aDeployment()]],
  ['has "other", "shop"', [...least, aService({ name: 'other' })]],
  ['the same name in every Release', [aDeployment(), aService({ name: 'web-0' })]],
  ['Service "shop" is in the chart twice', [...least, aService({ namespace: 'shop' })]],
  ['is a pre-delete hook', [...least, aHook('pre-delete')]],
  [
    'towpath.dev/plural that is not one word',
    [...least, anObject('v1', 'Secret', { annotations: { 'towpath.dev/plural': '../a/secrets' } })],
  ],
])('refuses a chart: %s', (words, objects) => {
  expect(prepare(objects)).toEqual({
    ok: false,
    reason: 'ChartError',
    problem: expect.stringContaining(words),
  });
});
