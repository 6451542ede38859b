import { EventEmitter } from 'node:events';
import { reportLine, type RunnerEvents } from '../../infra/local/events.ts';
import { serveMetrics } from './server.ts';

it('sums counts, keeps the last level and turns durations into seconds', async () => {
  const events: RunnerEvents = new EventEmitter();
  const server = await serveMetrics(events, 0);
  const Metrics = [
    { Name: 'KeysSent', Unit: 'Count' },
    { Name: 'FailingWatches', Unit: 'Count' },
    { Name: 'Duration', Unit: 'Milliseconds' },
  ];
  const _aws = {
    Timestamp: 0,
    CloudWatchMetrics: [{ Namespace: 'Towpath', Dimensions: [['service']], Metrics }],
  };
  for (const values of [
    { KeysSent: [2, 3], FailingWatches: 4, Duration: 250 },
    { KeysSent: 1, FailingWatches: 0, Duration: 500 },
  ]) {
    reportLine(events, 'watcher', JSON.stringify({ _aws, service: 'watcher', ...values }));
  }
  events.emit('finished', {
    function: 'rollout',
    id: 'a',
    event: {},
    outcome: { ok: false, error: 'killed' },
  });

  const text = await (await fetch(server.url)).text();
  server.close();

  expect(text.split('\n')).toEqual(
    expect.arrayContaining([
      'towpath_keys_sent_total{service="watcher"} 6',
      'towpath_failing_watches{service="watcher"} 0',
      'towpath_duration_seconds_sum{service="watcher"} 0.75',
      'towpath_invocations_total{service="rollout",outcome="failed"} 1',
    ]),
  );
});
