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
  [answering(502, 'no upstream'), 'Prometheus answered 502: no upstream'],
])('is an error when something else answers: case %#', async (answer, message) => {
  const { url } = await serve(answer);
  await expect(measured({ provider: { prometheus: { address: url, query } } })).rejects.toThrow(message);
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
  ])('does not sign for %s', (origin) => expect(signed(origin)).rejects.toThrow('sigv4 signs only for'));
});
