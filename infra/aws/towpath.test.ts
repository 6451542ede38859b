import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Template } from 'aws-cdk-lib/assertions';
import { App, Duration } from 'aws-cdk-lib/core';
import { chooseControllers } from '../../shared/install/controllers.ts';
import { readSettings } from '../../shared/runtime/settings.ts';
import { serve } from '../../test/support/http-server.ts';
import { type Props, synthesizeIn } from '../../test/support/stacks.ts';
import { build } from '../build.ts';
import { readTemplate } from '../local/template.ts';
import type { TowpathProps } from './props.ts';
import { addStack } from './stack.ts';

const scratch = mkdtempSync(join(tmpdir(), 'towpath-synth-'));
const newDirectory = () => mkdtempSync(join(scratch, 'out-'));
const templateIn = (directory: string) =>
  JSON.parse(readFileSync(join(directory, 'Towpath.template.json'), 'utf8'));
const controllers = chooseControllers();
let template: any;

const synth = (props?: Props) => synthesizeIn(scratch, props).template;

/** The properties of each resource of a type whose logical id holds `part`. */
const all = (type: string, part = ''): any[] =>
  Object.entries<any>(template.Resources)
    .filter(([id, { Type }]) => Type === `AWS::${type}` && id.includes(part))
    .map(([, { Properties }]) => Properties);

/** What a function's role allows, as "action on resource". */
function grants(name: string): string[] {
  const [policy] = all('IAM::Policy', `T${name}Role`);
  const describe = (resource: any) =>
    resource['Fn::GetAtt']?.[0].slice(1, -8) ?? resource['Fn::Join']?.[1].at(-1) ?? resource;
  return policy.PolicyDocument.Statement.flatMap(({ Action, Resource }: any) =>
    [Action]
      .flat()
      .flatMap((action) => [Resource].flat().map((resource) => `${action} on ${describe(resource)}`)),
  ).sort();
}

beforeAll(async () => {
  await build();
  template = synth();
});
afterAll(() => rmSync(scratch, { recursive: true }));

describe('the default stack', () => {
  it('runs every function on Node 24 and arm64, free to requeue itself and reserving nothing', () => {
    const functions = all('Lambda::Function');
    expect(functions).toHaveLength(controllers.length + 3);
    for (const properties of functions) {
      expect(properties).toMatchObject({
        Runtime: 'nodejs24.x',
        Architectures: ['arm64'],
        RecursiveLoop: 'Allow',
      });
      expect(properties.ReservedConcurrentExecutions).toBeUndefined();
      expect(template.Resources[properties.LoggingConfig.LogGroup.Ref].Properties.RetentionInDays).toBe(30);
    }
    expect(new Set(functions.map(({ Role }) => JSON.stringify(Role))).size).toBe(functions.length);
  });

  it('has no URL, and nothing that a stranger may invoke', () => {
    expect([all('Lambda::Url'), all('Lambda::Permission')]).toEqual([[], []]);
  });

  it.each(controllers)(
    'delivers $name one key at a time, under its cap, and resync’s apart',
    ({ name, concurrency }) => {
      expect(all('Lambda::EventSourceMapping', `T${name}Function`)).toMatchObject([
        {
          BatchSize: 1,
          FunctionResponseTypes: ['ReportBatchItemFailures'],
          ScalingConfig: { MaximumConcurrency: concurrency },
        },
        {
          EventSourceArn: { 'Fn::GetAtt': [expect.stringContaining('Resync'), 'Arn'] },
          BatchSize: 1,
          FunctionResponseTypes: ['ReportBatchItemFailures'],
          ScalingConfig: { MaximumConcurrency: 2 },
        },
      ]);
      const [queue] = all('SQS::Queue', `T${name}queueKeys`);
      const deadLetters =
        template.Resources[queue.RedrivePolicy.deadLetterTargetArn['Fn::GetAtt'][0]].Properties;
      expect(queue).toMatchObject({ VisibilityTimeout: 360, RedrivePolicy: { maxReceiveCount: 5 } });
      expect(deadLetters.MessageRetentionPeriod).toBeGreaterThan(queue.MessageRetentionPeriod);
    },
  );

  it('starts each watcher before the last one ends, and never retries one', () => {
    expect(all('Scheduler::Schedule', 'watcher')).toMatchObject([
      { ScheduleExpression: 'rate(5 minutes)', FlexibleTimeWindow: { Mode: 'OFF' }, Target: { Input: '{}' } },
    ]);
    expect(all('Lambda::Function', 'watcher')).toMatchObject([{ Timeout: 360 }]);
    expect(all('Lambda::EventInvokeConfig', 'watcher')).toMatchObject([
      { MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60 },
    ]);
    expect(all('Scheduler::Schedule', 'resync')).toMatchObject([{ ScheduleExpression: 'rate(15 minutes)' }]);
  });

  it('lets a reconciler reach only its own queues and log, the table, the bus and the one cluster', () => {
    expect(grants('rollout')).toEqual([
      'dynamodb:GetItem on Table',
      'dynamodb:UpdateItem on Table',
      'eks:DescribeCluster on :cluster/prod',
      'events:PutEvents on :event-bus/default',
      'logs:CreateLogStream on rolloutLogs',
      'logs:PutLogEvents on rolloutLogs',
      ...['ChangeMessageVisibility', 'DeleteMessage', 'GetQueueAttributes', 'ReceiveMessage'].flatMap(
        (action) => [`sqs:${action} on rolloutqueueKeys`, `sqs:${action} on rolloutqueueResync`],
      ),
      'sqs:SendMessage on rolloutqueueKeys',
    ]);
  });

  it.each([
    ['watcher', 'Keys'],
    ['resync', 'Resync'],
  ])('lets %s send to the %s queues, and receive from none', (name, lane) => {
    expect(grants(name).filter((grant) => grant.startsWith('sqs:'))).toEqual(
      controllers.map((controller) => `sqs:SendMessage on ${controller.name}queue${lane}`).sort(),
    );
  });

  it('lets the analysis function read metrics, and assume no role', () => {
    expect(grants('analysis').filter((grant) => !/^(dynamodb|eks|logs|sqs):/.test(grant))).toEqual([
      'aps:QueryMetrics on :workspace/*',
      'cloudwatch:DescribeAlarms on *',
      'cloudwatch:GetMetricData on *',
    ]);
  });

  it('has no managed policy, and no wildcard resource but for reading CloudWatch', () => {
    const statements = all('IAM::Policy').flatMap((policy) => policy.PolicyDocument.Statement);
    const onAnything = statements.filter(({ Resource }) => [Resource].flat().includes('*'));
    expect(onAnything.flatMap(({ Action }): string[] => Action).sort()).toEqual([
      'cloudwatch:DescribeAlarms',
      'cloudwatch:GetMetricData',
    ]);
    expect(all('IAM::Role').flatMap((role) => role.ManagedPolicyArns ?? [])).toEqual([]);
  });
});

describe('props', () => {
  it('let the rollout function alone describe load balancers, when it verifies them', () => {
    const verifying = synth({ verifyTargetGroups: true });
    const mentioning = (text: string) =>
      Object.keys(verifying.Resources).filter((id) => JSON.stringify(verifying.Resources[id]).includes(text));
    expect(mentioning('elasticloadbalancing:Describe')).toEqual([expect.stringMatching(/^TrolloutRole/)]);
    const rollout = readTemplate(verifying, '').functions.find(({ name }) => name === 'rollout')!;
    expect(readSettings(rollout.environment(String)).verifyTargetGroups).toBe(true);
  });

  it('tell the analysis function where it may connect, and let it alone assume the roles named', () => {
    const role = 'arn:aws:iam::111122223333:role/metrics';
    const outbound = { allow: ['*.test:443'], overrides: { 'http://prom.monitoring': 'https://prom.test' } };
    const made = synth({ outbound, argoNamespace: 'argo', analysisRoles: [role] });
    const granting = Object.keys(made.Resources).filter((id) =>
      JSON.stringify(made.Resources[id]).includes(role),
    );
    expect(granting).toEqual([expect.stringMatching(/^TanalysisRole/)]);
    const analysis = readTemplate(made, '').functions.find(({ name }) => name === 'analysis')!;
    expect(readSettings(analysis.environment(String))).toMatchObject({ outbound, argoNamespace: 'argo' });
  });

  it('reach the functions, mappings and schedules', () => {
    const scope = { namespaces: ['shop'], instanceId: 'blue' };
    const timing = { resyncPeriod: Duration.minutes(3), reconcilerTimeout: Duration.seconds(10) };
    const blueprint = readTemplate(
      synth({ controllers: ['rollout'], concurrency: { rollout: 3 }, scope, ...timing }),
      '',
    );

    const rollout = blueprint.functions.find(({ name }) => name === 'rollout')!;
    const [mapping] = blueprint.mappings;
    expect(readSettings(rollout.environment((id) => `ref:${id}`))).toEqual({
      cluster: { signIn: 'eks', name: 'prod' },
      scope,
      table: `ref:${blueprint.tables[0]!.TableName}`,
      queues: { rollout: `ref:${mapping!.queue}` },
    });
    expect(rollout.timeoutSeconds).toBe(10);
    expect(mapping).toMatchObject({ function: 'rollout', maxConcurrency: 3 });
    expect(blueprint.queues.find(({ name }) => name === mapping!.queue)!.visibilitySeconds).toBe(60);
    expect(blueprint.schedules).toContainEqual({
      function: 'resync',
      periodMs: 180_000,
      input: { spreadSeconds: 120 },
    });
  });

  it.each<[Partial<TowpathProps>, string]>([
    [{ clusterName: '' }, 'clusterName must be the name of an EKS cluster'],
    [{ clusterName: 'arn:aws:eks:us-east-1:1:cluster/prod' }, 'clusterName must be the name'],
    [{ controllers: ['rollouts'] }, 'unknown controller "rollouts": choose from rollout'],
    [{ controllers: [] }, 'no controller is named'],
    [{ concurrency: { rollout: 1 } }, 'concurrency.rollout must be a whole number from 2 to 1000, not 1'],
    [{ concurrency: { nope: 5 } }, '"nope", which is not an enabled controller'],
    [{ resyncPeriod: Duration.seconds(90) }, 'resyncPeriod, in minutes, must be a whole number'],
    [{ reconcilerTimeout: Duration.minutes(15) }, 'from 5 to 120, not 900'],
    [{ scope: { namespaces: [] } }, 'scope is invalid'],
    [
      { scope: { namespaces: Array.from({ length: 100 }, (_, i) => `${'n'.repeat(40)}${i}`) } },
      'and Lambda allows 4096: list fewer namespaces',
    ],
    [{ outbound: { allow: ['https://prometheus.test'] } }, 'must be a host or *.suffix'],
    [{ outbound: { overrides: { 'http://a.b/path': 'https://c.test' } } }, 'must be an origin'],
    [{ outbound: { overrides: { 'http://a.b': 'c.test' } } }, 'must be an http or https URL'],
    [{ outbound: { allowLoopback: true } as object }, 'Unrecognized key: "allowLoopback"'],
    [{ permissionBoundary: 'ours' } as object, 'permissionBoundary is not a prop of Towpath: choose from'],
    [{ network: { vpcSubnets: {} } } as object, 'network.vpcSubnets is not a prop'],
    [{ controllers: ['analysis'], verifyTargetGroups: true }, 'add rollout to controllers'],
    [{ memberRoles: ['arn:aws:iam::111122223333:role/member'] }, 'add release to controllers'],
    [{ intake: 'poll' } as object, 'intake is invalid'],
    [{ argoNamespace: 'Argo' }, 'argoNamespace is invalid'],
  ])('that cannot work fail at synth: case %#', (props, message) => {
    expect(() => synth(props)).toThrow(message);
  });
});

describe('the app in a clone', () => {
  const stackWith = (context: object) =>
    addStack(
      new App({
        outdir: newDirectory(),
        context: { 'aws:cdk:disable-asset-staging': true, ...context },
        builtinCloudFormationValidation: false,
      }),
    );

  it('synthesizes with cdk synth -c cluster=NAME, with no credentials and no call to AWS', async () => {
    const [output, aws] = [newDirectory(), await serve(() => ({}))];
    const { AWS_ACCESS_KEY_ID: _id, AWS_SECRET_ACCESS_KEY: _secret, ...env } = process.env;
    const args = ['synth', '--quiet', '--output', output, '-c', 'cluster=staging'];
    await promisify(execFile)('node_modules/.bin/cdk', args, {
      env: { ...env, AWS_ENDPOINT_URL: aws.url },
    }).finally(aws.stop);

    expect(aws.requests).toEqual([]);
    expect(templateIn(output).Parameters).not.toHaveProperty('ClusterName');
    expect(JSON.stringify(templateIn(output))).toContain(':cluster/staging');
  });

  it('leaves an unnamed cluster to a parameter with no default, and takes controllers and an intake', () => {
    const made = Template.fromStack(stackWith({ controllers: 'rollout,service', intake: 'webhook' }));

    expect(made.toJSON().Parameters.ClusterName).not.toHaveProperty('Default');
    made.resourceCountIs('AWS::Lambda::EventSourceMapping', 4);
    made.resourceCountIs('AWS::Lambda::Url', 1);
  });

  it('gives each cluster a stack of its own', () => {
    const names = ['eu-prod', 'eu_prod'].map(
      (cluster) => stackWith({ cluster, controllers: 'service' }).stackName,
    );

    expect(names).toEqual(['Towpath-eu-prod', expect.stringMatching(/^Towpath-eu-prod-[0-9a-f]{10}$/)]);
    expect(() => stackWith({ cluster: 'arn:aws:eks:x' })).toThrow('clusterName must be the name');
  });
});
