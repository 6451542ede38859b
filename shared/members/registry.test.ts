import { createAuthority } from '../../infra/local/cluster/credentials.ts';
import { verifyToken } from '../../test/support/eks-token.ts';
import { serve } from '../../test/support/http-server.ts';
import { eksAnnotations, SKIP_TLS_ANNOTATION } from '../api/shipper/cluster.ts';
import { kinds } from '../kube/kinds.ts';
import { Registry } from './registry.ts';

const [authority, stranger] = [await createAuthority(), await createAuthority()];
const [alice, bob] = [await authority.issueClient('alice', []), await authority.issueClient('bob', [])];

/** Tells each caller who it is. */
const member = await serve(
  ({ headers, socket }) => ({
    token: headers.authorization?.slice('Bearer '.length),
    user: socket.getPeerCertificate().subject?.CN,
  }),
  { ...(await authority.issueServer()), ca: authority.cert, requestCert: true, rejectUnauthorized: false },
);
afterAll(() => member.stop());

const base64 = (text: string) => Buffer.from(text).toString('base64');
const secretOf = (values: Record<string, string>, annotations = {}) => ({
  metadata: { namespace: 'shipper-system', name: 'east', annotations },
  data: Object.fromEntries(Object.entries(values).map(([key, value]) => [key, base64(value)])),
});
const withToken = (token: string) => secretOf({ token, 'ca.crt': authority.cert });
const pair = { 'tls.crt': alice.cert, 'tls.key': alice.key };

function registered(Secret?: object, { apiMaster = member.url, annotations = {} } = {}) {
  const objects = {
    Secret,
    Cluster: { metadata: { name: 'east', annotations }, spec: { region: 'eu', apiMaster } },
  };
  const registry = new Registry({
    get: async ({ kind, name }) => (name === 'east' ? objects[kind.kind] : undefined),
  });
  const whoAmI = async (name = 'east'): Promise<any> =>
    (await registry.connect(name)).get({ kind: kinds.node, name: 'one' });
  return { objects, whoAmI };
}

it('keeps one connection until the credentials change', async () => {
  const { objects, whoAmI } = registered(withToken('first\r\n'));
  const before = member.connections();
  expect([await whoAmI(), await whoAmI()]).toEqual([{ token: 'first' }, { token: 'first' }]);
  expect(member.connections()).toBe(before + 1);

  objects.Secret = secretOf({ ...pair, 'tls.ca': authority.cert });
  expect(await whoAmI()).toEqual({ user: 'alice' });
});

it('checks the server unless the Secret of a client certificate says not to', async () => {
  const skip = { [SKIP_TLS_ANNOTATION]: 'true' };
  await expect(registered(secretOf(pair)).whoAmI()).rejects.toThrow('TLS failed');
  await expect(registered(secretOf({ token: 't', 'ca.crt': stranger.cert }, skip)).whoAmI()).rejects.toThrow(
    'TLS failed',
  );
  expect(await registered(secretOf(pair, skip)).whoAmI()).toEqual({ user: 'alice' });
});

it.each([
  ['has no Secret shipper-system/east', registered()],
  ['needs token and ca.crt, or tls.crt and tls.key', registered(secretOf({ password: 'hunter2' }))],
  ['has a token but no ca.crt', registered(secretOf({ token: 'hunter2' }))],
  ['has a token that is not one word', registered(withToken('hunter2\nhunter2'))],
  ['has a ca.crt that is not a PEM certificate', registered(secretOf({ token: 't', 'ca.crt': 'hunter2' }))],
  [
    'has a tls.key that is not the unencrypted PEM key',
    registered(secretOf({ ...pair, 'tls.key': bob.key })),
  ],
  ['must be an https URL', registered(withToken('t'), { apiMaster: member.url.replace('https', 'http') })],
  [
    'with no user or password',
    registered(withToken('t'), { apiMaster: member.url.replace('//', '//me:hunter2@') }),
  ],
  [
    'towpath.dev/eks-region must be an AWS region',
    registered(undefined, { annotations: { [eksAnnotations.name]: 'shop' } }),
  ],
])('names the cause and no credential: %s', async (cause, { whoAmI }) => {
  const { message } = await whoAmI().catch((error) => error);
  expect(message).toContain(cause);
  expect(message).not.toMatch(/hunter2|BEGIN/);
});

it('says when a name is not registered', () =>
  expect(registered().whoAmI('west')).rejects.toThrow('There is no Cluster named west'));

describe('with EKS annotations', () => {
  const role = 'arn:aws:iam::111122223333:role/member';
  const annotations = {
    [eksAnnotations.name]: 'shop',
    [eksAnnotations.region]: 'eu-west-3',
    [eksAnnotations.role]: role,
  };
  const original = { ...process.env };
  let aws;
  beforeAll(async () => {
    aws = await serve(({ body, headers }, response) => {
      if (new URLSearchParams(body).get('RoleArn') === role) {
        const keys =
          '<AccessKeyId>ASSUMED</AccessKeyId><SecretAccessKey>secret</SecretAccessKey><SessionToken>s</SessionToken>';
        return response.end(
          `<AssumeRoleResponse><AssumeRoleResult><Credentials>${keys}</Credentials></AssumeRoleResult></AssumeRoleResponse>`,
        );
      }
      if (!/ASSUMED\/\d+\/eu-west-3\/eks/.test(headers.authorization)) return response.writeHead(403).end();
      return { cluster: { endpoint: member.url, certificateAuthority: { data: base64(authority.cert) } } };
    });
    Object.assign(process.env, { AWS_ENDPOINT_URL_STS: aws.url, AWS_ENDPOINT_URL_EKS: aws.url });
  });
  afterAll(() => {
    process.env = original;
    return aws.stop();
  });

  it("describes the cluster and signs in as the role, in the member's region", async () => {
    const { token } = await registered(undefined, { annotations }).whoAmI();
    expect(verifyToken(token, 'shop', 'secret')).toBe('ASSUMED');
    expect(Buffer.from(token.slice('k8s-aws-v1.'.length), 'base64url').toString()).toContain(
      'sts.eu-west-3.',
    );
  });

  it('refuses an apiMaster that is not that cluster', () =>
    expect(
      registered(undefined, { annotations, apiMaster: aws.url.replace('http', 'https') }).whoAmI(),
    ).rejects.toThrow(`but the EKS cluster shop is at ${member.url}`));
});
