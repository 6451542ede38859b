import { SubnetType } from 'aws-cdk-lib/aws-ec2';
import { Alias } from 'aws-cdk-lib/aws-kms';
import { Duration } from 'aws-cdk-lib/core';
import { aVpc, type Props } from '../support/stacks.ts';
import { cert, synth } from './synthesized.ts';

const remoteCluster = {
  endpoint: 'https://prod.example.com',
  certificateAuthority: Buffer.from(cert).toString('base64'),
};

it.each<[string, Props]>([
  ['clusterName must be the name of an EKS cluster', { clusterName: '' }],
  ['clusterName must be the name', { clusterName: 'arn:aws:eks:us-east-1:1:cluster/prod' }],
  ['unknown controller "rollouts": choose from rollout', { controllers: ['rollouts'] }],
  ['no controller is named', { controllers: [] }],
  ['concurrency.rollout must be a whole number from 2 to 1000, not 1', { concurrency: { rollout: 1 } }],
  ['"nope", which is not an enabled controller', { concurrency: { nope: 5 } }],
  ['resyncPeriod, in minutes, must be a whole number', { resyncPeriod: Duration.seconds(90) }],
  ['from 5 to 120, not 900', { reconcilerTimeout: Duration.minutes(15) }],
  ['scope is invalid', { scope: { namespaces: [] } }],
  [
    'and Lambda allows 4096: list fewer namespaces',
    {
      controllers: ['service'],
      scope: { namespaces: Array.from({ length: 100 }, (_, i) => `${'n'.repeat(40)}${i}`) },
    },
  ],
  ['must be a host or *.suffix', { outbound: { allow: ['https://prometheus.test'] } }],
  ['must be an origin', { outbound: { overrides: { 'http://a.b/path': 'https://c.test' } } }],
  ['must be an http or https URL', { outbound: { overrides: { 'http://a.b': 'c.test' } } }],
  ['Unrecognized key: "allowLoopback"', { outbound: { allowLoopback: true } as object }],
  ['permissionBoundary is not a prop of Towpath: choose from', { permissionBoundary: 'ours' } as object],
  ['network.vpcSubnets is not a prop', { network: { vpcSubnets: {} } } as object],
  ['add rollout to controllers', { controllers: ['analysis'], verifyTargetGroups: true }],
  [
    'memberRoles is set, but would do nothing: add release',
    { memberRoles: ['arn:aws:iam::111122223333:role/member'] },
  ],
  ['chartScope is set, but would do nothing: add release to controllers', { chartScope: 'cluster' }],
  ['intake is invalid', { intake: 'poll' } as object],
  ['argoNamespace is invalid', { argoNamespace: 'Argo' }],
  ['must be the name of a namespace', { scope: { namespaces: ['Shop'] } }],
  ['must be a label value', { scope: { instanceId: 'a b' } }],
  ['Unrecognized key: "namespace"', { scope: { namespace: 'shop' } as object }],
  ['logRetention must be one of RetentionDays', { logRetention: 2 as number }],
  ['analysisRoles must list whole role ARNs', { analysisRoles: ['arn:aws:iam::111122223333:role/*'] }],
  ['use Key.fromLookup', (stack) => ({ encryptionKey: Alias.fromAliasName(stack, 'Key', 'alias/ours') })],
  ['monitoring must be full or essential', { monitoring: 'none' } as object],
  ['concurrency names "webhook", but there is none', { concurrency: { webhook: 5 } }],
  ['analysisAccess.cloudwatch is not a prop', { analysisAccess: { cloudwatch: false } } as object],
  ['cloudWatchMetricsPerHour must be a whole number', { analysisAccess: { cloudWatchMetricsPerHour: 0 } }],
  ['whole ARNs of workspaces', { analysisAccess: { prometheusWorkspaces: ['ws-1'] } }],
  ['analysisAccess is set, but would do nothing', { controllers: ['rollout'], analysisAccess: {} }],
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
      controllers: ['service'],
      remoteCluster: {
        ...remoteCluster,
        certificateAuthority: Buffer.from(cert.concat('\n').repeat(8)).toString('base64'),
      },
    },
  ],
])('fails at synth with "%s"', (message, props) => {
  expect(() => synth(props)).toThrow(message);
});
