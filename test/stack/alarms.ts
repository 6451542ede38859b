import { catalog } from '../../shared/catalog/index.ts';
import type { Synthesized } from '../support/stacks.ts';
import { stacks, synth } from './synthesized.ts';

const alarmsOf = ({ all }: Synthesized): Record<string, any> =>
  Object.fromEntries(
    all('AWS::CloudWatch::Alarm').map((alarm) => [alarm.id.replace(/^TMonitoring|[0-9A-F]{8}$/g, ''), alarm]),
  );

const ofController = (name: string) =>
  ['DeadLetters', 'QueueAge', 'Errors', 'RunawayKey', 'RunawayInvocations'].map((alarm) => name + alarm);
const OF_THE_REST = [
  'webhookErrors',
  'webhookRunawayInvocations',
  'resyncErrors',
  'notifierErrors',
  'notifierUndelivered',
];

describe('the alarms', () => {
  it('take silence for trouble only in the watcher, and tell the topic of every change', () => {
    const alarms = alarmsOf(stacks.fullest);

    expect(Object.keys(alarms)).toEqual([
      ...catalog.flatMap(({ name }) => ofController(name)),
      'watcherSilent',
      'watcherErrors',
      ...OF_THE_REST,
    ]);
    const topic = [{ 'Fn::Join': ['', expect.arrayContaining([':alarms'])] }];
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
    expect(JSON.stringify(stacks.fullest.all('AWS::Scheduler::Schedule'))).not.toContain('heartbeatSeconds');
  });

  it('miss no watcher where there is none, and listen for resync instead', () => {
    const alarms = alarmsOf(stacks.small);

    expect(Object.keys(alarms)).toEqual([...ofController('rollout'), 'resyncSilent', ...OF_THE_REST]);
    expect(alarms.resyncSilent).toMatchObject({
      Metrics: [
        { Expression: 'FILL(count, 0)' },
        { MetricStat: { Metric: { MetricName: 'Invocations' }, Period: 180 } },
      ],
      TreatMissingData: 'breaching',
    });
    expect(alarms.resyncErrors.AlarmActions).toBeUndefined();
  });

  it('that are essential are some of the same, with no dashboard and only the metrics that they read', () => {
    const stack = synth({ monitoring: 'essential', controllers: ['rollout'] });
    const alarms = alarmsOf(stack);

    expect(Object.keys(alarms)).toEqual([
      'rolloutDeadLetters',
      'rolloutErrors',
      'watcherSilent',
      'watcherErrors',
      'resyncErrors',
      'notifierUndelivered',
    ]);
    expect(stack.all('AWS::CloudWatch::Dashboard')).toEqual([]);
    const read = Object.values(alarms)
      .flatMap((alarm) => alarm.Metrics?.map(({ MetricStat }) => MetricStat?.Metric) ?? alarm)
      .filter((metric) => metric?.Namespace === 'Towpath');
    for (const { Environment } of ['rollout', 'notifier', 'watcher', 'resync'].map(
      (name) => stack.functions[name],
    ))
      expect(new Set(Environment.Variables.TOWPATH_KEPT_METRICS.split(','))).toEqual(
        new Set(read.map(({ MetricName }) => MetricName)),
      );
  });
});
