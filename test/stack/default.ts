import { chooseControllers } from '../../shared/install/controllers.ts';
import { stacks } from './synthesized.ts';

const controllers = chooseControllers();
const { template } = stacks.default;

/** The resources of a type whose logical id holds `part`. */
const all = (type: string, part = '') =>
  stacks.default.all(`AWS::${type}`).filter(({ id }) => id.includes(part));

/** What a function's role allows, as "action on resource". */
function grants(name: string): string[] {
  const describe = (resource: any) =>
    resource['Fn::GetAtt']?.[0].slice(1, -8) ?? resource['Fn::Join']?.[1].at(-1) ?? resource;
  return stacks.default
    .statementsOf(name)
    .flatMap(({ Action, Resource }: any) =>
      [Action]
        .flat()
        .flatMap((action) => [Resource].flat().map((resource) => `${action} on ${describe(resource)}`)),
    )
    .sort();
}

describe('the default stack', () => {
  it('runs every function on Node 24 and arm64, free to requeue itself and reserving nothing', () => {
    const functions = all('Lambda::Function');
    expect(functions).toHaveLength(controllers.length + 4);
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
      expect(queue).toMatchObject({ VisibilityTimeout: 70, RedrivePolicy: { maxReceiveCount: 90 } });
      expect(deadLetters.MessageRetentionPeriod).toBeGreaterThan(queue.MessageRetentionPeriod);
    },
  );

  it('looks in on the watcher every minute, and lets a run outlive its shift', () => {
    expect(all('Scheduler::Schedule', 'watcher')).toMatchObject([
      {
        ScheduleExpression: 'rate(1 minute)',
        FlexibleTimeWindow: { Mode: 'OFF' },
        Target: { Input: '{"ifNeeded":true}' },
      },
    ]);
    expect(all('Lambda::Function', 'watcher')).toMatchObject([{ Timeout: 900 }]);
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
      'sqs:SendMessage on notifierqueueKeys',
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
