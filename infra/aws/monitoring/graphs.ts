import { GraphWidget, type Metric } from 'aws-cdk-lib/aws-cloudwatch';
import { type MetricName, METRICS } from '../../../shared/runtime/metrics.ts';
import type { TowpathFunction } from '../function.ts';
import { ControllerQueues } from '../queue.ts';
import { metricOf, type Subjects } from './subjects.ts';

/** One line in each graph for each function that it concerns. */
export function graphsFor({ controllers, notifier, watcher, webhook, resync }: Subjects): GraphWidget[] {
  const reconcilers = controllers.map(({ reconciler }) => reconciler);
  const intakes = [watcher, webhook, resync].filter((each) => each !== undefined);
  const publishers = controllers.filter(({ entry }) => entry.transitions).map(({ reconciler }) => reconciler);
  const all = [...reconcilers, ...intakes, ...(notifier ? [notifier.sender] : [])];

  const graph = (title: string, left: Metric[]) => new GraphWidget({ title, left, leftYAxis: { min: 0 } });
  const each = (sources: TowpathFunction[], metric: (source: TowpathFunction) => Metric) =>
    sources.map((source) => metric(source).with({ label: source.name }));
  const ours = (sources: TowpathFunction[], name: MetricName, statistic = 'Sum') =>
    each(sources, (source) => metricOf(source, name, { statistic }));
  const queues = (metric: (keys: ControllerQueues) => Metric) =>
    controllers.map(({ reconciler, keys }) => metric(keys).with({ label: reconciler.name }));

  return [
    graph('Reconciles', ours(reconcilers, METRICS.reconciles)),
    graph('Reconcile time, p99', ours(reconcilers, METRICS.duration, 'p99')),
    graph('Writes to the cluster', ours(reconcilers, METRICS.writes)),
    graph('Keys sent', ours(intakes, METRICS.keysSent)),
    graph('Errors', ours(all, METRICS.errors)),
    graph(
      'Crashes and timeouts',
      each(all, (source) => source.function.metricErrors()),
    ),
    graph(
      'Throttles',
      each(all, (source) => source.function.metricThrottles()),
    ),
    graph(
      'Invocations',
      each(all, (source) => source.function.metricInvocations()),
    ),
    graph(
      'Changes waiting',
      queues(({ queue }) => queue.metricApproximateNumberOfMessagesVisible()),
    ),
    graph(
      'Resync keys waiting',
      queues(({ resyncQueue }) => resyncQueue.metricApproximateNumberOfMessagesVisible()),
    ),
    graph(
      'Age of the oldest key',
      queues(({ queue }) => queue.metricApproximateAgeOfOldestMessage()),
    ),
    graph(
      'Dead letters',
      queues(({ deadLetters }) => deadLetters.metricApproximateNumberOfMessagesVisible()),
    ),
    graph('Invalid objects seen', ours(reconcilers, METRICS.terminalErrors)),
    graph('Slowed by the runaway guard', ours(reconcilers, METRICS.slowed)),
    graph('Transitions not published', ours(publishers, METRICS.lostTransitions)),
    ...(notifier
      ? [
          graph(
            'Notifications',
            [METRICS.notificationsSent, METRICS.notificationsFailed].map((name) =>
              metricOf(notifier.sender, name),
            ),
          ),
        ]
      : []),
    ...(watcher
      ? [
          graph('Watcher', [
            metricOf(watcher, METRICS.heartbeat),
            metricOf(watcher, METRICS.relists),
            metricOf(watcher, METRICS.failingWatches, { statistic: 'Maximum' }),
          ]),
        ]
      : []),
  ];
}
