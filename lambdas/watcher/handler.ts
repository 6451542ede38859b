import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import type { Context } from 'aws-lambda';
import { z } from 'zod';
import { enabledMemberSources, enabledSources } from '../../shared/catalog/intake.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { connect } from '../../shared/kube/connect.ts';
import type { ClusterSettings } from '../../shared/kube/sign-in.ts';
import { Registry } from '../../shared/members/registry.ts';
import { readSettings } from '../../shared/plan/settings.ts';
import { dynamodb, sqs } from '../../shared/runtime/aws.ts';
import { renewHeartbeat } from '../../shared/runtime/heartbeat.ts';
import { METRICS } from '../../shared/runtime/metrics.ts';
import { Queues } from '../../shared/runtime/queue.ts';
import { describeError } from '../../shared/runtime/report.ts';
import { createTelemetry } from '../../shared/runtime/telemetry.ts';
import { checkpointsIn } from './checkpoints.ts';
import { needsRelief } from './relief.ts';
import { WatcherRun } from './run.ts';
import { backoff, pause } from './waiting.ts';
import middy from '@middy/core';

/** Enough for two checkpoints at their slowest: the one under way and the last. */
const EXIT_MS = 16_000;

const BEAT_MS = 30_000;
const BEAT_VALID_SECONDS = 120;

/** The schedule's. Any other event starts a run. */
const tickSchema = z.object({ ifNeeded: z.literal(true) });

const telemetry = createTelemetry('watcher');

async function watch(event: unknown, context: Context): Promise<void> {
  const signal = AbortSignal.timeout(Math.max(context.getRemainingTimeInMillis() - EXIT_MS, 0));
  const settings = readSettings();
  const sources = enabledSources(settings);
  const inMembers = enabledMemberSources(settings);
  const checkpoints = checkpointsIn(dynamodb, settings, sources, new Date());
  // With the table down this fails. No reconciler could work either, and runs could not tell each other to stop.
  if (tickSchema.safeParse(event).success && !needsRelief(await checkpoints.newestRun(), Date.now())) return;
  const queues = new Queues(sqs, settings.queues);

  const kube = await connectPatiently(settings.cluster, signal);
  const membership = new Registry(kube);
  const members = inMembers.length > 0 ? { membership, sources: inMembers } : undefined;
  let nextBeat = 0;
  function onHealthy(): void {
    if (performance.now() < nextBeat) return;
    nextBeat = performance.now() + BEAT_MS;
    void renewHeartbeat(kube, telemetry, {
      settings,
      holder: 'watcher',
      validSeconds: BEAT_VALID_SECONDS,
    });
  }
  try {
    const ports = { kube, members, checkpoints, queues, telemetry, onHealthy };
    const run = new WatcherRun({ sources, scope: settings.scope, signal }, ports);
    telemetry.logger.info(await run.watch());
  } finally {
    kube.close();
    membership.close();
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
