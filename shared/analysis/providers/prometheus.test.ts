import { createHash, createHmac } from 'node:crypto';
import { answering, formOf, measured, queryOf, useServers } from '../../../test/support/providers.ts';

// What a real Prometheus can show is in test/e2e/prometheus.test.ts.

const serve = useServers();
const one = { status: 'success', data: { resultType: 'scalar', result: [0, '1'] } };
const query = 'up{job="a&b"}';

it('sends headers and a token, and records warnings', async () => {
  const issuer = await serve(() => ({ access_token: 'granted' }));
  const { url, requests } = await serve(() => ({ ...one, warnings: ['partial', 'slow'] }));
  const prometheus = {
    address: `${url}/prometheus/`,
    query,
    headers: [{ key: 'X-Scope-OrgID', value: 'shop' }],
    authentication: { oauth2: { tokenUrl: issuer.url, clientId: 'me', clientSecret: 'password' } },
  };
  expect(await measured({ provider: { prometheus } })).toMatchObject({
    metadata: { warnings: '"partial", "slow"' },
  });
  expect(requests).toMatchObject([
    {
      url: '/prometheus/api/v1/query',
      headers: { 'x-scope-orgid': 'shop', authorization: 'Bearer granted' },
    },
  ]);
  expect(formOf(requests[0]!)).toEqual({ query, time: '1772366400' });
});

it("uses the operator's address when the metric has none, and GET where POST is refused", async () => {
  const { url, requests } = await serve(({ method }, response) =>
    method === 'GET' ? one : response.writeHead(405).end(),
  );
  const metric = { provider: { prometheus: { query } } };
  await expect(measured(metric)).rejects.toThrow('outbound.prometheusAddress is not set');
  expect(await measured(metric, { settings: { outbound: { prometheusAddress: url } } })).toMatchObject({
    result: 1,
  });
  expect(queryOf(requests[1]!).query).toBe(query);
});

it.each([
  [answering(200, '<html>'), 'is not JSON'],
  [answering(200, '{"status":"error"}'), 'Unexpected reply from Prometheus, at $.status'],
  [
    () => ({ ...one, data: { resultType: 'matrix', result: [{ values: [], histograms: [] }] } }),
    'native histograms',
  ],
  [answering(502, 'no upstream'), 'Prometheus answered 502: no upstream'],
])('is an error when something else answers: case %#', async (answer, message) => {
  const { url } = await serve(answer);
  await expect(measured({ provider: { prometheus: { address: url, query } } })).rejects.toThrow(message);
});

it('sends basicAuth, and keeps it out of what it reports', async () => {
  const { url, requests } = await serve(({ headers }, response) =>
    response.writeHead(401).end(headers.authorization),
  );
  const authentication = { basicAuth: { username: 'me', password: 'hunter2\n' } };
  await expect(
    measured({ provider: { prometheus: { address: url, query, authentication } } }),
  ).rejects.toThrow('answered 401: Basic *****');
  expect(requests[0]!.headers.authorization).toBe(`Basic ${btoa('me:hunter2')}`);
});

it.each([
  [{ data: { resultType: 'vector', result: null } }, 'len(result) == 0', 'Successful'],
  [{ data: { resultType: 'matrix', result: null } }, 'all(result, # < 1)', 'Inconclusive'],
  [{ warnings: ['receive series from store eu: unavailable'] }, 'result == 1', 'Inconclusive'],
  [{ warnings: ['PromQL info: metric might not be a counter'] }, 'result == 1', 'Successful'],
  [{ isPartial: true }, 'result == 1', 'Inconclusive'],
  [{ isPartial: true }, 'result == 0', 'Failed'],
])('judges %j by %s as %s', async (reply, successCondition, phase) => {
  const { url: address } = await serve(() => ({ ...one, ...reply }));
  expect((await measured({ successCondition, provider: { prometheus: { address, query } } })).phase).toBe(
    phase,
  );
});

describe('SigV4', () => {
  const host = 'aps-workspaces.eu-west-1.amazonaws.com';

  /** The override keeps whatever is sent on this machine. */
  async function signed(origin: string, sigv4: object = { region: 'eu-west-1' }) {
    const { url, requests } = await serve(() => one);
    const prometheus = { address: `${origin}/workspaces/ws-1`, query, authentication: { sigv4 } };
    await measured(
      { provider: { prometheus } },
      { settings: { outbound: { overrides: { [origin]: url } } } },
    );
    return requests[0]!;
  }

  it('signs the very body that it sends', async () => {
    const { headers, body, url } = await signed(`https://${host}`);
    const [, scope = '', names = '', signature] =
      /Credential=local\/(.*), SignedHeaders=(.*), Signature=(.*)/.exec(headers.authorization!)!;
    const hash = (text: string) => createHash('sha256').update(text).digest('hex');
    const lines = names
      .split(';')
      .map((name) => `${name}:${name === 'host' ? host : String(headers[name])}\n`);
    const canonical = ['POST', url, '', lines.join(''), names, hash(body)].join('\n');
    const toSign = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, hash(canonical)].join('\n');
    const expected = [...scope.split('/'), toSign].reduce(
      (key, part) => createHmac('sha256', key).update(part).digest(),
      Buffer.from('AWS4local'),
    );
    expect(scope).toMatch(/^\d{8}\/eu-west-1\/aps\/aws4_request$/);
    expect(signature).toBe(expected.toString('hex'));
  });

  it('signs as the role that the metric names', async () => {
    const keys =
      '<AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>tok</SessionToken>';
    const sts = await serve(
      answering(
        200,
        `<AssumeRoleResponse><AssumeRoleResult><Credentials>${keys}</Credentials></AssumeRoleResult></AssumeRoleResponse>`,
      ),
    );
    process.env.AWS_ENDPOINT_URL_STS = sts.url;
    const roleArn = 'arn:aws:iam::111122223333:role/metrics';
    const { headers } = await signed(`https://${host}`, { roleArn }).finally(
      () => delete process.env.AWS_ENDPOINT_URL_STS,
    );
    expect(formOf(sts.requests[0]!)).toMatchObject({ Action: 'AssumeRole', RoleArn: roleArn });
    expect(headers).toMatchObject({
      authorization: expect.stringContaining('Credential=ROLE/'),
      'x-amz-security-token': 'tok',
    });
  });

  it.each([
    `http://${host}`,
    `https://${host}:8443`,
    `https://${host}.test`,
    'https://aps-workspaces.s3.amazonaws.com',
    'https://aps-workspaces.s3-eu-west-1.amazonaws.com',
  ])('does not sign for %s', async (origin) => {
    const { headers } = await signed(origin, { region: 'eu-west-1', profile: 'any' });
    expect(Object.keys(headers).filter((name) => /^(authorization|x-amz)/.test(name))).toEqual([]);
  });
});
