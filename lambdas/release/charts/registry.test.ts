import { chartArchive } from '../../../test/support/charts.ts';
import { type Gate, serveRegistry } from '../../../test/support/oci-registry.ts';
import { answering, portsFor, queryOf, useServers } from '../../../test/support/providers.ts';
import { renderChart, resolveVersion } from './index.ts';

const serve = useServers();
const registry = await serveRegistry();
beforeAll(async () => {
  for (const version of ['1.0.0', '1.1.0+b7', '2.0.0']) await registry.push(chartArchive('shop', version));
});
afterEach(() => void (registry.gate = undefined));
afterAll(() => registry.stop());

let hosts = 0;

/** Each has a host of its own, so that nothing comes from the cache. Overrides lead every host to loopback. */
function aChart({ host = `r${++hosts}.registry.example`, user = '', overrides = {}, ...rest } = {}) {
  const outbound = { overrides: { [`https://${host}`]: registry.url, ...overrides } };
  const { settings } = portsFor({ settings: { outbound } });
  const chart = { name: 'shop', version: '1.0.0', repoUrl: `oci://${user}${host}/charts`, ...rest };
  return {
    resolve: () => resolveVersion(chart, settings),
    /** The image, or what went wrong. */
    async render() {
      const result: any = await renderChart({ chart, releaseName: 'web-0', namespace: 'shop' }, settings);
      return result.message ?? result.value.at(-1).spec.template.spec.containers[0].image;
    },
  };
}

const SHOP = 'registry.example/shop:1.0.0';
const demanding =
  (authorization: string, challenge: string): Gate =>
  ({ headers }, response) =>
    headers.authorization !== authorization &&
    response.writeHead(401, { 'www-authenticate': challenge }).end();
const at =
  (part: string, gate: Gate): Gate =>
  (request, response) =>
    request.url!.includes(part) && gate(request, response);

it('resolves a range over pages of tags, and renders what Helm pushed', async () => {
  expect(await aChart({ version: '^1' }).resolve()).toEqual({ ok: true, value: '1.1.0+b7' });
  expect(await aChart({ version: '1.1.0+b7' }).render()).toBe('registry.example/shop:1.1.0+b7');
});

it('needs no list of tags for an exact version', async () => {
  registry.gate = at('/tags/', answering(403));
  expect(await aChart().resolve()).toEqual({ ok: true, value: '1.0.0' });
  expect(await aChart().render()).toBe(SHOP);
});

it('signs in with a password', async () => {
  registry.gate = demanding(`Basic ${btoa('me:p@ss')}`, 'Basic realm="charts"');
  expect(await aChart({ user: 'me:p%40ss@' }).render()).toBe(SHOP);
  expect(await aChart({ user: 'me:wrong@' }).render()).toMatch(
    /answered 401: the credentials are missing or wrong$/,
  );
});

it('trades the password for a token that can only pull, and keeps that from the store of blobs', async () => {
  const realm = await serve(() => ({ token: 'pull' }));
  const store = await serve(({ url }, response) =>
    response.end(registry.contents.get(url!.slice('/v2/'.length))),
  );
  const signIn = demanding(
    'Bearer pull',
    'Bearer realm="https://auth.registry.example/token",service="charts"',
  );
  const redirect = at('/blobs/', ({ url }, response) =>
    response.writeHead(307, { location: store.url + url }).end(),
  );
  registry.gate = (...exchange) => signIn(...exchange) || redirect(...exchange);

  const overrides = { 'https://auth.registry.example': realm.url };
  expect(await aChart({ user: 'me:pass@', overrides }).render()).toBe(SHOP);
  expect(realm.requests.map((request) => [queryOf(request), request.headers.authorization])).toEqual([
    [{ service: 'charts', scope: 'repository:charts/shop:pull' }, `Basic ${btoa('me:pass')}`],
  ]);
  expect(store.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
});

it('takes a token anonymously from a realm in plain http, but sends it no password', async () => {
  const realm = await serve(() => ({ access_token: 'pull' }));
  registry.gate = demanding('Bearer pull', `Bearer realm="${realm.url}"`);
  expect(await aChart({ user: 'me:pass@' }).render()).toContain('which is not https');
  expect(realm.requests).toEqual([]);
  expect(await aChart().render()).toBe(SHOP);
});

describe('ECR', () => {
  const token = btoa('AWS:password');
  beforeEach(() => void (registry.gate = demanding(`Basic ${token}`, 'Basic realm="ecr"')));
  afterEach(() => {
    delete process.env.AWS_ENDPOINT_URL_ECR;
  });

  it.each(['dkr.ecr.eu-west-3.amazonaws.com', 'dkr-ecr.eu-west-3.on.aws'])(
    'signs in as the function to %s, in its region, and to no other host',
    async (domain) => {
      const ecr = await serve(() => ({ authorizationData: [{ authorizationToken: token }] }));
      process.env.AWS_ENDPOINT_URL_ECR = ecr.url;
      const host = `111122223333.${domain}`;
      expect(await aChart({ host }).render()).toBe(SHOP);
      expect(await aChart({ host: `${host}.example` }).render()).toContain('answered 401');
      expect(ecr.requests.map(({ headers }) => headers.authorization)).toEqual([
        expect.stringContaining('/eu-west-3/ecr/'),
      ]);
    },
  );

  it.each(['dkr.ecr-fips.us-east-2.amazonaws.com', 'dkr-ecr-fips.us-east-2.on.aws'])(
    'signs in to %s only through a FIPS endpoint',
    async (domain) => {
      const ecr = await serve(() => ({ authorizationData: [{ authorizationToken: token }] }));
      process.env.AWS_ENDPOINT_URL_ECR = ecr.url;
      // The SDK refuses to take any other address for one.
      expect(await aChart({ host: `111122223333.${domain}` }).render()).toMatch(
        /cannot sign in to ECR.*FIPS/,
      );
    },
  );

  it('names the prop when IAM refuses', async () => {
    const ecr = await serve(answering(400, '{"__type":"AccessDeniedException","message":"not authorized"}'));
    process.env.AWS_ENDPOINT_URL_ECR = ecr.url;
    expect(await aChart({ host: '111122223333.dkr.ecr.eu-west-1.amazonaws.com' }).render()).toContain(
      'chartRepositories?): AccessDeniedException: not authorized',
    );
  });
});

it.each([
  ['but was published as sha256:', at('/blobs/', answering(200, 'another'))],
  [
    'but was published as sha256:0',
    at('/manifests/', answering(200, '{"layers":[]}', { 'docker-content-digest': 'sha256:0' })),
  ],
  ['is not a Helm chart', at('/manifests/', answering(200, '{"layers":[]}'))],
  ['did not answer with an OCI manifest', at('/manifests/', answering(200, '<html>'))],
  ['did not answer with a list of tags', answering(200, '<html>')],
  ['names no realm', demanding('', 'Bearer service="charts"')],
  ['more than 50 pages', answering(200, '{}', { link: '<?again>; rel="next"' })],
  [
    'next page on another host',
    answering(200, '{}', { link: '<https://other.registry.example>; rel="next"' }),
  ],
])('says of a faulty registry: %s', async (words, gate) => {
  registry.gate = gate;
  expect(await aChart({ version: '*' }).render()).toContain(words);
});

it.each([
  [{ version: '3.0.0' }, 'manifests/3.0.0 answered 404'],
  [{ name: '../shop' }, "is not an OCI repository's name"],
])('says what is wrong with %j', async (change, words) => {
  expect(await aChart(change).render()).toContain(words);
});
