import type { IKey } from 'aws-cdk-lib/aws-kms';
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import { Duration } from 'aws-cdk-lib/core';
import { Construct } from 'constructs';
import type { TowpathFunction } from './function.ts';

// Both as Lambda advises, so that throttling alone is unlikely to dead-letter a key.
const VISIBILITY_IN_TIMEOUTS = 6;
const MAX_RECEIVES = 5;

interface KeyQueueProps {
  reconcilerTimeout: Duration;
  encryptionKey?: IKey;
}

/** A controller's queue of keys, and its dead-letter queue. */
export class KeyQueue extends Construct {
  readonly queue: Queue;
  readonly deadLetters: Queue;

  constructor(scope: Construct, id: string, { reconcilerTimeout, encryptionKey }: KeyQueueProps) {
    super(scope, id);
    const secured = {
      encryption: encryptionKey ? QueueEncryption.KMS : QueueEncryption.SQS_MANAGED,
      encryptionMasterKey: encryptionKey,
      enforceSSL: true,
    };
    // A dead letter expires by the time it was first sent, so this queue must keep messages for longer.
    this.deadLetters = new Queue(this, 'DeadLetters', { ...secured, retentionPeriod: Duration.days(14) });
    this.queue = new Queue(this, 'Keys', {
      ...secured,
      retentionPeriod: Duration.days(4),
      visibilityTimeout: Duration.seconds(reconcilerTimeout.toSeconds() * VISIBILITY_IN_TIMEOUTS),
      deadLetterQueue: { queue: this.deadLetters, maxReceiveCount: MAX_RECEIVES },
    });
  }

  /** Hands `reconciler` one key per invocation, and lets it send itself timers and retries. */
  deliverTo(reconciler: TowpathFunction, maxConcurrency: number): void {
    const actions = [
      'ReceiveMessage',
      'DeleteMessage',
      'GetQueueAttributes',
      'ChangeMessageVisibility',
      'SendMessage',
    ];
    reconciler.allow(
      actions.map((action) => `sqs:${action}`),
      [this.queue.queueArn],
    );
    reconciler.function.addEventSourceMapping('Keys', {
      eventSourceArn: this.queue.queueArn,
      batchSize: 1,
      reportBatchItemFailures: true,
      maxConcurrency,
    });
  }
}
