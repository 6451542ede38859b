import { answering, formOf, measured, useServers } from '../../../test/support/providers.ts';

const serve = useServers();
const web = (config: object, successCondition?: string) =>
  measured({ successCondition, provider: { web: config } });

it('judges the match of the jsonPath, and shows it as JSON', async () => {
  const { url } = await serve(answering(200, '\ufeff{"data":{"ok":true,"load":0.25}}\r\n'));
  expect(await web({ url, jsonPath: '{$.data}' }, 'result.ok && result.load < 0.5')).toMatchObject({
    phase: 'Successful',
    value: '{"load":0.25,"ok":true}',
  });
});

it('needs every match of the first expression to pass', async () => {
  const { url } = await serve(() => ({ a: true, b: 'text', checks: [{ up: true }, { up: false }] }));
  expect(await web({ url, jsonPath: '{$.a}{$.b}' }, 'result')).toMatchObject({ phase: 'Successful' });
  expect(await web({ url, jsonPath: '{$.checks[*].up}' }, 'result')).toMatchObject({
    phase: 'Failed',
    value: '[true,false]',
  });
});

it('judges a body that is not JSON as a string', async () => {
  const { url } = await serve(answering(200, '<h1>Sign in</h1>'));
  expect(await web({ url }, 'result == "OK"')).toMatchObject({ phase: 'Failed', value: '<h1>Sign in</h1>' });
  expect(await web({ url }, 'result.ok == true')).toMatchObject({ phase: 'Error' });
});

it('is an error when a jsonPath is given and the body is not JSON', async () => {
  const { url } = await serve(answering(200, '{"status":"dow'));
  await expect(web({ url, jsonPath: '{$.status}' }, 'result != "down"')).rejects.toThrow('is not JSON');
});

it('sends headers and either kind of body', async () => {
  const { url, requests } = await serve(() => 1);
  await web({ url, method: 'POST', headers: [{ key: 'X-Team', value: 'shop' }], jsonBody: { text: 'a"b' } });
  await web({ url, method: 'PUT', body: 'a=1' });
  expect(requests).toMatchObject([
    {
      method: 'POST',
      body: '{"text":"a\\"b"}',
      headers: { 'x-team': 'shop', 'content-type': 'application/json' },
    },
    { method: 'PUT', body: 'a=1' },
  ]);
});

it.each([
  [answering(503, '{"ok":true}'), {}, 'The server answered 503'],
  [answering(200, '{}'), { jsonPath: '{$.ok}' }, 'Nothing in the reply matches the jsonPath {$.ok}'],
  [answering(200, '{}'), { jsonPath: '$.ok' }, 'The jsonPath is invalid'],
  [answering(200, '{}'), { method: 'DELETE' }, 'method must be GET, POST or PUT'],
  [answering(200, '['.repeat(9999) + ']'.repeat(9999)), {}, 'nested more than 64 levels'],
])('is an error in case %#', async (answer, config, message) => {
  const { url } = await serve(answer);
  await expect(web({ url, ...config })).rejects.toThrow(message);
});

describe('with OAuth2', () => {
  const authenticated = (url: string, tokenUrl: string) =>
    web({
      url,
      authentication: { oauth2: { tokenUrl, clientId: 'me', clientSecret: 'p:w&d', scopes: ['a', 'b'] } },
    });

  it('sends the token that it was granted, and keeps it out of the value', async () => {
    const issuer = await serve(() => ({ access_token: 'granted', token_type: 'Bearer' }));
    const { url } = await serve(({ headers }) => headers.authorization);
    expect(await authenticated(url, issuer.url)).toMatchObject({ value: '"Bearer *****"' });
    expect(issuer.requests.map(formOf)).toEqual([{ grant_type: 'client_credentials', scope: 'a b' }]);
    expect(issuer.requests[0]!.headers.authorization).toBe(`Basic ${btoa('me:p%3Aw%26d')}`);
  });

  it('puts the credentials in the form if the header is refused, and then says why it failed', async () => {
    const issuer = await serve(answering(401, '{"error":"invalid_client"}'));
    const { url, requests } = await serve(() => 1);
    await expect(authenticated(url, issuer.url)).rejects.toThrow(
      'token endpoint answered 401 invalid_client',
    );
    expect(formOf(issuer.requests[1]!)).toMatchObject({ client_id: 'me', client_secret: 'p:w&d' });
    expect(requests).toEqual([]);
  });
});
