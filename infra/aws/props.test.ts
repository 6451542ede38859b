import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SubnetType } from 'aws-cdk-lib/aws-ec2';
import { Alias } from 'aws-cdk-lib/aws-kms';
import { catalog } from '../../shared/catalog/index.ts';
import { groupOf } from '../../shared/install/rbac.ts';
import { CHECK_TYPE, INSTALLATION_TYPE } from '../../shared/install/resources.ts';
import { READER_ROLE_VARIABLE, readSettings } from '../../shared/runtime/settings.ts';
import {
  aVpc,
  fullest,
  fullestRemote,
  type Props,
  READER_ROLE,
  type Synthesized,
  synthesizeIn,
} from '../../test/support/stacks.ts';
import { build } from '../build.ts';
import { createAuthority } from '../local/cluster/credentials.ts';
import { allows } from '../local/policy.ts';

const scratch = mkdtempSync(join(tmpdir(), 'towpath-props-'));
const synth = (props: Props) => synthesizeIn(scratch, props);
const { cert } = await createAuthority();
const remoteCluster = {
  endpoint: 'https://prod.example.com',
  certificateAuthority: Buffer.from(cert).toString('base64'),
};
const scope = { namespaces: ['bank', 'shop'], instanceId: 'blue' };
const signingIn = [...catalog.map(({ name }) => name), 'watcher', 'resync'];

beforeAll(build);
afterAll(() => rmSync(scratch, { recursive: true }));

describe('with every prop', () => {
  let stack: Synthesized;
  beforeAll(() => void (stack = synth(fullest)));

  it('admits each function to its own group, the installer as administrator, and the webhook not at all', () => {
    for (const name of signingIn) {
      expect(stack.entryOf(name)).toMatchObject({
        ClusterName: 'prod',
        KubernetesGroups: [groupOf(name, scope)],
      });
      expect(stack.entryOf(name).AccessPolicies).toBeUndefined();
    }
    expect(JSON.stringify(stack.entryOf('installer').AccessPolicies)).toContain(
      'AmazonEKSClusterAdminPolicy',
    );
    expect(stack.entryOf('webhook')).toBeUndefined();
    expect(stack.all('AWS::IAM::Role').filter(({ RoleName, Path }) => RoleName ?? Path)).toEqual([]);
  });

  it('checks the cluster, then installs, then admits, then starts the functions', () => {
    const [[check], [installation]] = [stack.all(CHECK_TYPE), stack.all(INSTALLATION_TYPE)];
    const order = [
      check,
      stack.entryOf('installer'),
      installation,
      stack.entryOf('rollout'),
      stack.functions.rollout,
    ];
    for (const [index, later] of order.slice(1).entries()) expect(later.DependsOn).toContain(order[index].id);
    expect(check.InVpc).toBe('true');
  });

  it('installs again when what it installs changes, and only then', () => {
    const digest = (of: Synthesized) => of.all(INSTALLATION_TYPE)[0].Digest;
    const props = { controllers: ['service'] };
    const before = digest(synth(props));
    expect(digest(synth({ ...props, ignoreArgoLease: true }))).toBe(before);
    const { access } = catalog.find(({ name }) => name === 'service')!;
    access.push({ ...access[0]!, verbs: ['watch'] });
    const after = digest(synth(props));
    access.pop();
    expect(after).not.toBe(before);
  });

  it("lets Lambda manage network interfaces with a function's role, and not the function's code", () => {
    const { policy } = stack.blueprint().functions.find(({ name }) => name === 'analysis')!;
    const call = { action: 'ec2:DeleteNetworkInterface', resource: '*' };
    const context = { 'lambda:SourceFunctionArn': 'arn:aws:lambda:us-east-1:111122223333:function:analysis' };
    expect([allows(policy, call), allows(policy, { ...call, context })]).toEqual([true, false]);
  });

  it('applies the boundary, key, retention and network to everything', () => {
    const key = { 'Fn::GetAtt': [stack.all('AWS::KMS::Key')[0].id, 'Arn'] };
    const expectAll = (type: string, properties: object) => {
      expect(stack.all(type)).not.toEqual([]);
      for (const resource of stack.all(type)) expect(resource).toMatchObject(properties);
    };
    expectAll('AWS::IAM::Role', { PermissionsBoundary: expect.anything() });
    expectAll('AWS::SQS::Queue', { KmsMasterKeyId: key });
    expectAll('AWS::DynamoDB::Table', { SSESpecification: { KMSMasterKeyId: key } });
    expectAll('AWS::Logs::LogGroup', { KmsKeyId: key, RetentionInDays: 7 });
    expectAll('AWS::Lambda::Function', { KmsKeyArn: key });
    expect(Object.keys(stack.functions).filter((name) => !stack.functions[name].VpcConfig)).toEqual([
      'webhook',
    ]);
    expect(readSettings(stack.environmentOf('rollout')).ignoreArgoLease).toBe(true);
  });
});

describe('with a cluster in another account', () => {
  let stack: Synthesized;
  beforeAll(() => void (stack = synth(fullestRemote(cert))));

  it('carries the endpoint, and reads as the role there', () => {
    expect(readSettings(stack.environmentOf('watcher')).cluster).toMatchObject({
      endpoint: { ca: remoteCluster.certificateAuthority },
    });
    const readers = signingIn.filter(
      (name) => stack.environmentOf(name)[READER_ROLE_VARIABLE] === READER_ROLE,
    );
    expect(readers).toEqual(['rollout', 'analysis']);
    expect(JSON.stringify(signingIn.map(stack.statementsOf))).not.toMatch(
      /"(eks|elasticloadbalancing|cloudwatch):/,
    );
  });

  it('has no access entry or installer, and outputs the commands that take their place', () => {
    expect([stack.all('AWS::EKS::AccessEntry'), stack.all(INSTALLATION_TYPE)]).toEqual([[], []]);
    expect(stack.functions.installer).toBeUndefined();
    const outputs = JSON.stringify(stack.template.Outputs);
    for (const name of signingIn) expect(outputs).toContain(`--kubernetes-groups ${groupOf(name, scope)}`);
    expect(outputs).toMatch(
      /towpath install .* --namespace shop --namespace bank --instance-id blue --webhook-url/,
    );
    expect(outputs).not.toContain('resolve:secretsmanager');
  });
});

it.each<[string, Props]>([
  ['must be the name of a namespace', { scope: { namespaces: ['Shop'] } }],
  ['must be a label value', { scope: { instanceId: 'a b' } }],
  ['Unrecognized key: "namespace"', { scope: { namespace: 'shop' } as object }],
  ['logRetention must be one of RetentionDays', { logRetention: 2 as number }],
  ['analysisRoles must list whole role ARNs', { analysisRoles: ['arn:aws:iam::111122223333:role/*'] }],
  ['use Key.fromLookup', (stack) => ({ encryptionKey: Alias.fromAliasName(stack, 'Key', 'alias/ours') })],
  ['network needs a vpc', { network: {} as any }],
  ['from 1 to 5, not 0', (stack) => ({ network: { vpc: aVpc(stack), securityGroups: [] } })],
  [
    'must select private subnets',
    (stack) => ({ network: { vpc: aVpc(stack), subnets: { subnetType: SubnetType.PUBLIC } } }),
  ],
  ['run towpath install', { accessEntries: false, installer: true }],
  ['run towpath install', { remoteCluster, installer: true }],
  ['accessEntries cannot be made in another account', { remoteCluster, accessEntries: true }],
  ['set remoteCluster.readerRole', { remoteCluster, verifyTargetGroups: true }],
  ['--query cluster.endpoint', { remoteCluster: { ...remoteCluster, endpoint: 'prod.example.com' } }],
  ['must be a certificate in base64', { remoteCluster: { ...remoteCluster, certificateAuthority: cert } }],
  [
    'Lambda allows 4096',
    {
      remoteCluster: {
        ...remoteCluster,
        certificateAuthority: Buffer.from(cert.concat('\n').repeat(5)).toString('base64'),
      },
    },
  ],
])('fails at synth with "%s"', (message, props) => {
  expect(() => synth(props)).toThrow(message);
});
