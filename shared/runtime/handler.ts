import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import { ChangeMessageVisibilityCommand } from '@aws-sdk/client-sqs';
import middy from '@middy/core';
import type { Context, SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { catalog } from '../catalog/index.ts';
import type { Kube } from '../kube/api.ts';
import { connect } from '../kube/connect.ts';
import { dynamodb, sqs } from './aws.ts';
import type { Controller } from './controller.ts';
import { followUp } from './follow-up.ts';
import { type Key, keyId } from './key.ts';
import { tableLease } from './lease-table.ts';
import { withLease } from './lease.ts';
import { parseMessage } from './message.ts';
import { METRICS } from './metrics.ts';
import { Queues } from './queue.ts';
import { type Outcome, reconcile } from './reconcile.ts';
import { describeError, loggingObserver, reportOutcome } from './report.ts';
import { readSettings } from './settings.ts';
import { createTelemetry } from './telemetry.ts';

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
  const observer = loggingObserver(telemetry);
  let kube: Kube | undefined;

  async function attempt(key: Key, timeLimit: { start: number; end: number }): Promise<Outcome> {
    try {
      kube ??= await connect(settings.cluster);
    } catch (error) {
      return { end: 'failed', error };
    }
    return reconcile(controller, key, { kube, settings, observer, timeLimit });
  }

  async function handleKey(key: Key, context: Context): Promise<void> {
    const start = Date.now();
    const deadline = start + context.getRemainingTimeInMillis();
    const lease = tableLease(dynamodb, settings.table, key);
    const send = (delaySeconds: number) => queues.send(key, delaySeconds);

    const result = await withLease({ lease, send, now: Date.now, deadline }, async (failures) => {
      const began = Date.now();
      const outcome = await attempt(key, { start, end: deadline });
      const next = followUp(outcome, failures, Date.now());
      reportOutcome(telemetry, outcome, next, Date.now() - began);
      return next;
    });
    if (result === 'left-to-holder') logger.debug('left to the holder of the lease');
  }

  /** Whether the message may be acknowledged. */
  async function handleRecord(record: SQSRecord, context: Context): Promise<boolean> {
    const message = parseMessage(record.body, entry);
    if ('key' in message) {
      logger.appendKeys({ key: keyId(message.key) });
      await handleKey(message.key, context);
      return true;
    }
    logger.error('malformed message', { messageId: record.messageId, cause: message.problem });
    telemetry.record(METRICS.malformedMessages);
    // It moves to the dead-letter queue after a number of receives, which would otherwise be minutes apart.
    const receipt = { QueueUrl: queues.urlOf(name), ReceiptHandle: record.receiptHandle };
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
    return { batchItemFailures };
  }

  // Middy's early time-out would answer while work goes on, and that work could thaw after its lease has expired.
  return middy<SQSEvent, SQSBatchResponse>({ timeoutEarlyInMillis: 0 })
    .use(injectLambdaContext(logger))
    .after(() => telemetry.flush())
    .handler(handleEvent);
}

function catalogEntry(name: string) {
  const entry = catalog.find((each) => each.name === name);
  if (!entry) throw new Error(`The catalog has no controller named ${name}`);
  return entry;
}
