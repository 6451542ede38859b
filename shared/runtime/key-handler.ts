import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import { ChangeMessageVisibilityCommand } from '@aws-sdk/client-sqs';
import middy from '@middy/core';
import type { Context, SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { keyId } from '../plan/key.ts';
import { sqs } from './aws.ts';
import type { Message } from './message.ts';
import { METRICS } from './metrics.ts';
import { describeError } from './report.ts';
import type { Telemetry } from './telemetry.ts';

interface KeyWorker {
  telemetry: Telemetry;
  queueUrl: string;
  parse(body: string): Message | { problem: string };
  handle(message: Message, context: Context): Promise<void>;
}

/** The Lambda handler of a queue of keys. A message goes back to the queue if it is malformed, or if `handle` rejects. */
export function keyHandler(worker: KeyWorker) {
  const { telemetry } = worker;
  const { logger } = telemetry;

  /** Whether the message may be acknowledged. */
  async function handleRecord(record: SQSRecord, context: Context): Promise<boolean> {
    const message = worker.parse(record.body);
    if ('key' in message) {
      logger.appendKeys({ key: keyId(message.key) });
      await worker.handle(message, context);
      return true;
    }
    logger.error('malformed message', { messageId: record.messageId, cause: message.problem });
    telemetry.record(METRICS.malformedMessages);
    // It moves to the dead-letter queue after a number of receives, which would otherwise be minutes apart.
    // It may have come from the resync queue, whose URL differs from our own only in the name.
    const QueueUrl = new URL(record.eventSourceARN.replace(/.*:/, ''), worker.queueUrl).href;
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
    return { batchItemFailures };
  }

  // Middy's early time-out would answer while work goes on, and that work could thaw after its lease has expired.
  return middy<SQSEvent, SQSBatchResponse>({ timeoutEarlyInMillis: 0 })
    .use(injectLambdaContext(logger))
    .after(() => telemetry.flush())
    .handler(handleEvent);
}
