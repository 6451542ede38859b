import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import middy from '@middy/core';
import type { Context } from 'aws-lambda';
import { enabledSources } from '../../shared/catalog/intake.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { connect } from '../../shared/kube/connect.ts';
import { dynamodb, sqs } from '../../shared/runtime/aws.ts';
import { METRICS } from '../../shared/runtime/metrics.ts';
import { Queues } from '../../shared/runtime/queue.ts';
import { describeError } from '../../shared/runtime/report.ts';
import { type ClusterSettings, readSettings } from '../../shared/runtime/settings.ts';
import { createTelemetry } from '../../shared/runtime/telemetry.ts';
import { checkpointsIn } from './checkpoints.ts';
import { Run } from './run.ts';
import { backoff, pause } from './waiting.ts';

/** Enough for two checkpoints at their slowest: the one under way and the last. */
const EXIT_MS = 12_000;

const telemetry = createTelemetry('watcher');

async function watch(_event: unknown, context: Context): Promise<void> {
  const signal = AbortSignal.timeout(Math.max(context.getRemainingTimeInMillis() - EXIT_MS, 0));
  const settings = readSettings();
  const sources = enabledSources(settings);
  const checkpoints = checkpointsIn(dynamodb, settings, sources, new Date());
  const queues = new Queues(sqs, settings.queues);

  const kube = await connectPatiently(settings.cluster, signal);
  try {
    const run = new Run({ sources, scope: settings.scope, signal }, { kube, checkpoints, queues, telemetry });
    telemetry.logger.info(await run.watch());
  } finally {
    kube.close();
  }
}

/** Giving up at the first failure would leave nothing watching until the next tick. */
async function connectPatiently(cluster: ClusterSettings, signal: AbortSignal): Promise<Kube> {
  for (let failures = 1; ; failures++) {
    try {
      return await connect(cluster);
    } catch (error) {
      telemetry.logger.warn('cannot connect', describeError(error));
      telemetry.record(METRICS.errors);
      telemetry.flush();
      await pause(backoff(failures), signal);
      if (signal.aborted) throw error;
    }
  }
}

export const handler = middy({ timeoutEarlyInMillis: 0 })
  .use(injectLambdaContext(telemetry.logger))
  .handler(watch);
