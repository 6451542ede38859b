import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import { ChangeMessageVisibilityCommand } from '@aws-sdk/client-sqs';
import middy from '@middy/core';
import type { Context, SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { catalogEntry } from '../catalog/index.ts';
import type { Kube } from '../kube/api.ts';
import { connect } from '../kube/connect.ts';
import { Registry } from '../members/registry.ts';
import { dynamodb, sqs } from './aws.ts';
import { Backstop } from './backstop.ts';
import type { Controller } from '../plan/controller.ts';
import { followUp } from './follow-up.ts';
import { type Key, keyId } from '../plan/key.ts';
import { tableLease } from './lease-table.ts';
import { withLease } from './lease.ts';
import { type Message, parseMessage } from './message.ts';
import { METRICS } from './metrics.ts';
import { Queues } from './queue.ts';
import { type Observer, type Outcome, reconcile, type ReconcileOptions } from './reconcile.ts';
import { neighboursOf, referrersOf, withRecheck } from './referrers.ts';
import {
  describeError,
  loggingObserver,
  reportLostTransition,
  reportOutcome,
  reportSlowed,
} from './report.ts';
import { withinBudget } from './runaway.ts';
import { readSettings } from '../plan/settings.ts';
import { createTelemetry } from './telemetry.ts';
import { TransitionPublisher, transitionsIn } from './transitions.ts';

/**
 * The Lambda handler for the catalog's controller of this name. A reconcile that fails is retried by a new, delayed
 * message. The message in hand goes back to the queue only if it is malformed, or if SQS or DynamoDB fails.
 */
export function reconcilerHandler<Snapshot, Call, Value>(
  name: string,
  controller: Controller<Snapshot, Call, Value>,
) {
  const entry = catalogEntry(name);
  const settings = readSettings();
  const queues = new Queues(sqs, settings.queues);
  const telemetry = createTelemetry(name);
  const { logger } = telemetry;
  const publisher = new TransitionPublisher((detail, error) =>
    reportLostTransition(telemetry, detail, error),
  );
  const logging = loggingObserver(telemetry);
  const observer: Observer = {
    ...logging,
    wrote(write, result) {
      logging.wrote?.(write, result);
      if (result.outcome !== 'applied') return;
      for (const detail of transitionsIn(write, entry, settings.cluster)) publisher.publish(detail);
    },
  };
  let kube: Kube | undefined;
  let fleet: Registry | undefined;

  async function attempt(
    key: Key,
    options: Pick<ReconcileOptions, 'timeLimit' | 'backstop'>,
  ): Promise<Outcome> {
    try {
      kube ??= await connect(settings.cluster);
    } catch (error) {
      return { end: 'failed', error };
    }
    if (entry.memberAccess) fleet ??= new Registry(kube);
    return reconcile(controller, key, { kube, fleet, settings, observer, ...options });
  }

  async function handleKey({ key, dueAt }: Message, context: Context): Promise<void> {
    const start = Date.now();
    const deadline = start + context.getRemainingTimeInMillis();
    const lease = tableLease(dynamodb, settings.table, key);
    const send = (delaySeconds: number, at: number) => queues.send(key, delaySeconds, at);
    const guard = { now: Date.now, onSlowed: (until: number) => reportSlowed(telemetry, until) };

    const work = withinBudget(guard, async (failures, churn) => {
      const began = Date.now();
      const backstop = new Backstop(churn, entry);
      const outcome = await attempt(key, { timeLimit: { start, end: deadline }, backstop });
      const now = Date.now();
      const next = withRecheck(followUp(outcome, failures, now), outcome, {
        entry,
        intake: settings.intake,
        now,
      });
      reportOutcome(telemetry, outcome, next, Date.now() - began);
      return { ...next, churn: backstop.memory };
    });
    const result = await withLease({ lease, send, dueAt, now: Date.now, deadline }, work);
    if (result === 'left-to-holder') logger.debug('left to the holder of the lease');
  }

  /** Not retried: the webhook sends each key several times, and resync comes after that. */
  async function wake(find: typeof referrersOf | typeof neighboursOf, target: Key): Promise<void> {
    try {
      kube ??= await connect(settings.cluster);
      const referrers = await find(target, entry, kube, settings.scope);
      await queues.sendAll(referrers.map((key) => ({ key })));
    } catch (error) {
      logger.error('cannot wake referrers', describeError(error));
      telemetry.record(METRICS.errors);
    }
  }

  /** Whether the message may be acknowledged. */
  async function handleRecord(record: SQSRecord, context: Context): Promise<boolean> {
    const message = parseMessage(record.body, entry);
    if ('key' in message) {
      logger.appendKeys({ key: keyId(message.key) });
      const isRoot = entry.roots.some(({ kind }) => kind === message.key.kind);
      if (settings.intake === 'webhook') await wake(neighboursOf, message.key);
      await (isRoot ? handleKey(message, context) : wake(referrersOf, message.key));
      return true;
    }
    logger.error('malformed message', { messageId: record.messageId, cause: message.problem });
    telemetry.record(METRICS.malformedMessages);
    // It moves to the dead-letter queue after a number of receives, which would otherwise be minutes apart.
    // It may have come from the resync queue, whose URL differs from our own only in the name.
    const QueueUrl = new URL(record.eventSourceARN.replace(/.*:/, ''), queues.urlOf(name)).href;
    const receipt = { QueueUrl, ReceiptHandle: record.receiptHandle };
    await sqs.send(new ChangeMessageVisibilityCommand({ ...receipt, VisibilityTimeout: 1 }));
    return false;
  }

  async function handleEvent({ Records }: SQSEvent, context: Context): Promise<SQSBatchResponse> {
    const batchItemFailures = [];
    for (const record of Records) {
      const done = await handleRecord(record, context).catch((error) => {
        logger.error('message returned to the queue', describeError(error));
        telemetry.record(METRICS.errors);
        return false;
      });
      logger.resetKeys();
      if (!done) batchItemFailures.push({ itemIdentifier: record.messageId });
    }
    // Only now, with the lease released, so that a slow EventBridge holds up no key.
    await publisher.finish();
    return { batchItemFailures };
  }

  // Middy's early time-out would answer while work goes on, and that work could thaw after its lease has expired.
  return middy<SQSEvent, SQSBatchResponse>({ timeoutEarlyInMillis: 0 })
    .use(injectLambdaContext(logger))
    .after(() => telemetry.flush())
    .handler(handleEvent);
}
