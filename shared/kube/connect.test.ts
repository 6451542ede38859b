import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { jest } from '@jest/globals';
import { stringify } from 'yaml';
import { createAuthority, kubeconfigOf } from '../../infra/local/cluster/credentials.ts';
import { signatureOf, verifyToken } from '../../test/support/eks-token.ts';
import { serve } from '../../test/support/http-server.ts';
import { connect } from './connect.ts';
import { kinds } from './kinds.ts';

const authority = await createAuthority();
const alice = await authority.issueClient('alice', []);
const directory = await mkdtemp(join(tmpdir(), 'towpath-connect-'));
const revoked = new Set<string | undefined>();

/** Tells each caller who it is. */
const apiServer = await serve(
  ({ headers: { authorization }, socket }, response) => {
    if (revoked.has(authorization)) return response.writeHead(401).end();
    return { token: authorization?.slice('Bearer '.length), user: socket.getPeerCertificate().subject?.CN };
  },
  { ...(await authority.issueServer()), ca: authority.cert, requestCert: true, rejectUnauthorized: false },
);
const whoAmI = (kube) => kube.get({ kind: kinds.node, name: 'one' });
const minutesPass = (minutes: number) =>
  jest.spyOn(Date, 'now').mockReturnValue(Date.now() + minutes * 60_000);

afterEach(() => jest.restoreAllMocks().useRealTimers());
afterAll(async () => {
  await apiServer.stop();
  await rm(directory, { recursive: true });
});

describe('with a kubeconfig', () => {
  const standard = kubeconfigOf(apiServer.url, authority, alice);
  const withUser = (user) => stringify({ ...standard, users: [{ ...standard.users[0], user }] });
  let files = 0;

  async function using(text: string, context?: string) {
    const path = join(directory, `kubeconfig-${files++}`);
    await writeFile(path, text);
    return connect({ signIn: 'kubeconfig', path, context });
  }

  it.each([
    ['YAML', stringify(standard)],
    ['JSON', JSON.stringify(standard)],
    ['YAML with a BOM and CRLF', `\uFEFF${stringify(standard).replaceAll('\n', '\r\n')}`],
  ])('presents the client certificate in %s, and keeps the connection', async (_, text) => {
    const kube = await using(text);
    const before = apiServer.connections();

    expect([await whoAmI(kube), await whoAmI(kube)]).toEqual([{ user: 'alice' }, { user: 'alice' }]);
    expect(apiServer.connections()).toBe(before + 1);
  });

  it('runs a credential plugin again when its token expires or is refused', async () => {
    const script = `console.log(JSON.stringify({ status: {
      token: crypto.randomUUID(), expirationTimestamp: new Date(Date.now() + 600_000) } }))`;
    const kube = await using(withUser({ exec: { command: process.execPath, args: ['-e', script] } }));
    const token = async () => (await whoAmI(kube)).token;

    const first = await token();
    minutesPass(2);
    expect(await token()).toBe(first);
    revoked.add(`Bearer ${first}`);
    const second = await token();
    minutesPass(20);
    expect(new Set([first, second, await token()]).size).toBe(3);
  });

  it("passes on a failing plugin's words", async () => {
    const args = ['-e', 'console.error("Your session has expired"); process.exit(1)'];
    const kube = await using(withUser({ exec: { command: process.execPath, args } }));
    await expect(whoAmI(kube)).rejects.toThrow(/^Cannot sign in to .*Your session has expired$/);
  });

  it('does not trust a server that another authority signed', async () => {
    const kube = await using(stringify(kubeconfigOf(apiServer.url, await createAuthority(), alice)));
    await expect(whoAmI(kube)).rejects.toThrow('TLS failed with the API server');
  });

  it('says what is wrong with the file, without quoting it', async () => {
    await expect(using(stringify(standard), 'prod')).rejects.toThrow('has no context "prod". Its contexts: ');
    await expect(using(stringify({ ...standard, clusters: [] }))).rejects.toThrow('names no cluster');
    await expect(using('token: [secret')).rejects.toThrow(/^Cannot read the kubeconfig (?![^]*secret)/);
  });
});

describe('with EKS', () => {
  let eks;
  beforeAll(async () => {
    const certificateAuthority = { data: Buffer.from(authority.cert).toString('base64') };
    eks = await serve(({ url }, response) =>
      url === '/clusters/prod'
        ? { cluster: { endpoint: apiServer.url, certificateAuthority } }
        : response
            .writeHead(404, { 'x-amzn-errortype': 'ResourceNotFoundException' })
            .end('{"message":"None"}'),
    );
    process.env.AWS_ENDPOINT_URL_EKS = eks.url;
    process.env.AWS_SESSION_TOKEN = 'a+b/c=';
  });
  afterAll(() => eks.stop());

  it('presigns GetCallerIdentity, with the cluster name among the signed headers', async () => {
    const { token } = await whoAmI(await connect({ signIn: 'eks', name: 'prod' }));

    expect(token).toMatch(/^k8s-aws-v1\.[\w-]+$/);
    const url = new URL(Buffer.from(token.split('.')[1], 'base64url').toString());
    expect(url.origin).toBe('https://sts.us-east-1.amazonaws.com');
    expect(Object.fromEntries(url.searchParams)).toEqual({
      Action: 'GetCallerIdentity',
      Version: '2011-06-15',
      'X-Amz-Algorithm': 'AWS4-HMAC-SHA256',
      'X-Amz-Credential': expect.stringMatching(/^local\/\d{8}\/us-east-1\/sts\/aws4_request$/),
      'X-Amz-Date': expect.any(String),
      'X-Amz-Expires': '60',
      'X-Amz-Security-Token': 'a+b/c=',
      'X-Amz-SignedHeaders': 'host;x-k8s-aws-id',
      'X-Amz-Signature': signatureOf(url, 'prod', 'local'),
    });
  });

  it('makes a token that is good for one cluster, one key and 15 minutes, and renews it', async () => {
    const kube = await connect({ signIn: 'eks', name: 'prod' });
    const { token } = await whoAmI(kube);

    expect(verifyToken(token, 'prod', 'local')).toBe('local');
    expect(() => verifyToken(token, 'staging', 'local')).toThrow('a wrong signature');
    expect(() => verifyToken(token, 'prod', 'another')).toThrow('a wrong signature');
    jest.useFakeTimers({
      now: Date.now() + 16 * 60_000,
      doNotFake: ['nextTick', 'setImmediate', 'setTimeout', 'clearTimeout', 'queueMicrotask'],
    });
    expect(() => verifyToken(token, 'prod', 'local')).toThrow('expired');
    expect(verifyToken((await whoAmI(kube)).token, 'prod', 'local')).toBe('local');
  });

  it('signs in to a cluster that it cannot describe, given its endpoint', async () => {
    const endpoint = { url: apiServer.url, ca: Buffer.from(authority.cert).toString('base64') };
    const { token } = await whoAmI(await connect({ signIn: 'eks', name: 'elsewhere', endpoint }));
    expect(verifyToken(token, 'elsewhere', 'local')).toBe('local');
  });

  it('names a cluster that it cannot describe', async () => {
    await expect(connect({ signIn: 'eks', name: 'typo' })).rejects.toThrow(
      'Cannot describe the EKS cluster typo: ResourceNotFoundException',
    );
  });
});
