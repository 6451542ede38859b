import { createAuthority } from '../../infra/local/cluster/credentials.ts';
import { serve } from '../../test/support/http-server.ts';
import { perform } from './perform.ts';

const settings = { cluster: { signIn: 'kubeconfig' } };
const call = (client: object, more = {}) =>
  perform({ client, review: { spec: {} } }, {
    kube: {},
    settings: { ...settings, ...more },
    signal: new AbortController().signal,
  } as any);

let server: Awaited<ReturnType<typeof serve>>;
afterEach(() => server.stop());

it.each([
  [201, '{"status":{"code":"OK","message":"go"}}', { code: 'OK', message: 'go' }],
  [200, '\uFEFF{"status":{"code":"Processing"}}\r\n', { code: 'Processing' }],
  [200, '{}', {}],
  [
    200,
    '<html>private',
    { code: 'Error', reason: 'InternalError', message: expect.stringMatching(/^(?!.*private)/s) },
  ],
  [
    202,
    '{"status":{"code":"OK"}}',
    { code: 'Error', reason: 'HTTPResponseError', message: expect.stringContaining('202') },
  ],
])('reads HTTP %d with %j', async (status, body, outcome) => {
  server = await serve((_, response) => response.writeHead(status).end(body));
  expect(await call({ url: server.url })).toEqual(outcome);
  expect(server.requests).toMatchObject([
    { method: 'POST', body: '{"spec":{}}', headers: { 'user-agent': 'kusionstack-rollout-http-prober' } },
  ]);
});

it('trusts a private authority only when caBundle names it', async () => {
  const authority = await createAuthority();
  server = await serve(() => ({ status: { code: 'OK' } }), await authority.issueServer());
  const caBundle = Buffer.from(authority.cert).toString('base64');
  expect(await call({ url: server.url, caBundle })).toEqual({ code: 'OK' });
  await expect(call({ url: server.url })).rejects.toThrow('certificate');
});

it("obeys the operator's allow-list", async () => {
  server = await serve(() => ({}));
  await expect(call({ url: server.url }, { outbound: { allow: ['hooks.invalid'] } })).rejects.toThrow(
    'allow-list',
  );
  expect(server.requests).toEqual([]);
});
