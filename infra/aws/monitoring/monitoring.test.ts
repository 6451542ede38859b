import { Template } from 'aws-cdk-lib/assertions';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { App, Stack } from 'aws-cdk-lib/core';
import { build } from '../../build.ts';
import type { TowpathProps } from '../props.ts';
import { Towpath } from '../towpath.ts';

function synth(props: (stack: Stack) => Partial<TowpathProps>) {
  const stack = new Stack(new App({ builtinCloudFormationValidation: false }), 'Stack');
  new Towpath(stack, 'T', { clusterName: 'prod', controllers: ['rollout'], ...props(stack) });
  const template = Template.fromStack(stack);
  const named = (type: string): Record<string, any> =>
    Object.fromEntries(
      Object.entries(template.findResources(`AWS::${type}`)).map(([id, { Properties }]) => [
        id.replace(/^T(Monitoring)?|[0-9A-F]{8}$/g, ''),
        Properties,
      ]),
    );
  const resyncInput = JSON.parse(named('Scheduler::Schedule').resyncSchedule.Target.Input);
  return { alarms: named('CloudWatch::Alarm'), resyncInput };
}

const OF_A_CONTROLLER = ['DeadLetters', 'QueueAge', 'Errors', 'RunawayKey', 'RunawayInvocations'].map(
  (name) => `rollout${name}`,
);

beforeAll(build);

it('takes silence for trouble only in the watcher, and tells the topic of every change', () => {
  const { alarms, resyncInput } = synth((stack) => ({ alarmTopic: new Topic(stack, 'Pager') }));

  expect(Object.keys(alarms)).toEqual([...OF_A_CONTROLLER, 'watcherSilent', 'watcherErrors', 'resyncErrors']);
  const topic = [{ Ref: expect.stringMatching(/^Pager/) }];
  for (const [name, alarm] of Object.entries(alarms)) {
    const [ComparisonOperator, TreatMissingData] =
      name === 'watcherSilent'
        ? ['LessThanThreshold', 'breaching']
        : ['GreaterThanOrEqualToThreshold', 'notBreaching'];
    expect(alarm).toMatchObject({
      ComparisonOperator,
      TreatMissingData,
      AlarmActions: topic,
      OKActions: topic,
    });
  }
  expect(resyncInput).not.toHaveProperty('heartbeatSeconds');
});

it('misses no watcher where there is none, and gives the heartbeat and the alarm on silence to resync', () => {
  const { alarms, resyncInput } = synth(() => ({ intake: 'webhook' }));

  expect(Object.keys(alarms)).toEqual([
    ...OF_A_CONTROLLER,
    'resyncSilent',
    'webhookErrors',
    'webhookRunawayInvocations',
    'resyncErrors',
  ]);
  expect(alarms.resyncSilent).toMatchObject({
    MetricName: 'Invocations',
    Period: 900,
    TreatMissingData: 'breaching',
  });
  expect(alarms.resyncErrors.AlarmActions).toBeUndefined();
  expect(resyncInput.heartbeatSeconds).toBe(35 * 60);
});
