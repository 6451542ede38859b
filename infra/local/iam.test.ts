import { EventEmitter } from 'node:events';
import { CloudWatch } from '@aws-sdk/client-cloudwatch';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { EKS } from '@aws-sdk/client-eks';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { EventBridge } from '@aws-sdk/client-eventbridge';
import { SQS } from '@aws-sdk/client-sqs';
import { STS } from '@aws-sdk/client-sts';
import { serve } from '../../test/support/http-server.ts';
import { Iam } from './iam.ts';
import { clientConfigFor } from './local-aws.ts';
import { allows, arnIn, type Statement } from './policy.ts';

const allow = (action: string, resource: string, more = {}): Statement => ({
  Effect: 'Allow',
  Action: [action],
  Resource: [resource],
  ...more,
});
const ROLE = 'arn:aws:iam::000000000000:role/reader';
const BUS = arnIn('events', 'event-bus/default');

const upstream = await serve((_request, response) => response.writeHead(400).end());
afterAll(() => upstream.stop());

it.each<[string, string, (config: any) => Promise<unknown>]>([
  [
    'sqs:SendMessage',
    arnIn('sqs', 'keys'),
    (c) => new SQS(c).sendMessageBatch({ QueueUrl: `${c.endpoint}/0/keys`, Entries: [] }),
  ],
  [
    'dynamodb:GetItem',
    arnIn('dynamodb', 'table/state'),
    (c) => new DynamoDB(c).getItem({ TableName: 'state', Key: {} }),
  ],
  ['events:PutEvents', BUS, (c) => new EventBridge(c).putEvents({ Entries: [{ Source: 'towpath' }] })],
  ['eks:DescribeCluster', arnIn('eks', 'cluster/prod'), (c) => new EKS(c).describeCluster({ name: 'prod' })],
  ['sts:AssumeRole', ROLE, (c) => new STS(c).assumeRole({ RoleArn: ROLE, RoleSessionName: 'x' })],
  ['cloudwatch:DescribeAlarms', arnIn('cloudwatch', 'alarm:*'), (c) => new CloudWatch(c).describeAlarms({})],
  ['elasticloadbalancing:DescribeRules', '*', (c) => new ElasticLoadBalancingV2(c).describeRules({})],
])('lets %s through for a function that has it on %s, and for no other', async (action, resource, call) => {
  const policies = {
    right: [allow(action, resource)],
    'other-action': [allow(`${action}s`, resource)],
    'other-resource': [allow(action, `${resource}s`)],
  };
  const denied: string[] = [];
  const events = new EventEmitter().on('log', (line) => denied.push(line.function));
  const iam = new Iam(
    Object.entries(policies).map(([name, policy]) => ({ name, policy })),
    events as any,
  );
  const before = upstream.requests.length;
  const errors = [];
  for (const name of Object.keys(policies)) {
    const env = await iam.guard(name, { AWS_ENDPOINT_URL: upstream.url });
    errors.push(
      await call(clientConfigFor(env.AWS_ENDPOINT_URL!)).catch((error) => error.$metadata.httpStatusCode),
    );
  }
  iam.stop();

  expect(errors).toEqual([400, 403, 403]);
  expect(denied).toEqual(['other-action', 'other-resource']);
  expect(upstream.requests).toHaveLength(before + 1);
});

it('goes by wildcards, conditions and denials', () => {
  const call = { action: 'events:PutEvents', resource: BUS, context: { 'events:source': 'towpath' } };
  const from = (source: string) => ({ Condition: { StringEquals: { 'events:source': [source] } } });
  const policies = [
    [allow('EVENTS:Put*', 'arn:aws:events:*:event-bus/defaul?')],
    [allow(call.action, BUS, from('towpath'))],
    [allow(call.action, BUS, from('other'))],
    [allow(call.action, BUS.replace('default', 'd.fault'))],
    [allow('*', '*'), allow(call.action, '*', { Effect: 'Deny' })],
  ];
  expect(policies.map((policy) => allows(policy, call))).toEqual([true, true, false, false, false]);
});
