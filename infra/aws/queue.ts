import type { IKey } from 'aws-cdk-lib/aws-kms';
import { Queue, QueueEncryption, type QueueProps } from 'aws-cdk-lib/aws-sqs';
import { Duration } from 'aws-cdk-lib/core';
import { Construct } from 'constructs';
import { LEASE_MARGIN_MS } from '../../shared/runtime/lease.ts';
import { MAX_HIDDEN_SECONDS } from '../../shared/runtime/message.ts';
import type { TowpathFunction } from './function.ts';

/** A message whose invocation died comes again as soon as that invocation's lease has ended. */
const HIDDEN_PAST_TIMEOUT_SECONDS = LEASE_MARGIN_MS / 1000 + 5;
/** A key outlasts a fault of this long, in DynamoDB or in Lambda, before it is dead-lettered. */
const PATIENCE = Duration.minutes(30);
/** The least that Lambda allows. It comes on top of the controller's own. */
const RESYNC_CONCURRENCY = 2;

interface KeyQueueProps {
  reconcilerTimeout: Duration;
  encryptionKey?: IKey;
}

/** A function's queue of keys, and its dead-letter queue. */
export class KeyQueue extends Construct {
  readonly queue: Queue;
  readonly deadLetters: Queue;
  protected readonly ofKeys: QueueProps;

  constructor(scope: Construct, id: string, { reconcilerTimeout, encryptionKey }: KeyQueueProps) {
    super(scope, id);
    const secured = {
      encryption: encryptionKey ? QueueEncryption.KMS : QueueEncryption.SQS_MANAGED,
      encryptionMasterKey: encryptionKey,
      enforceSSL: true,
    };
    // A dead letter expires by the time it was first sent, so this queue must keep messages for longer.
    this.deadLetters = new Queue(this, 'DeadLetters', { ...secured, retentionPeriod: Duration.days(14) });
    this.ofKeys = {
      ...secured,
      retentionPeriod: Duration.days(4),
      visibilityTimeout: Duration.seconds(reconcilerTimeout.toSeconds() + HIDDEN_PAST_TIMEOUT_SECONDS),
      deadLetterQueue: {
        queue: this.deadLetters,
        maxReceiveCount: PATIENCE.toSeconds() / MAX_HIDDEN_SECONDS,
      },
    };
    this.queue = new Queue(this, 'Keys', this.ofKeys);
  }

  /** Hands `reconciler` one key per invocation, and lets it send itself timers and retries. */
  deliverTo(reconciler: TowpathFunction, maxConcurrency: number): void {
    reconciler.allow(['sqs:SendMessage'], [this.queue.queueArn]);
    deliver(this.queue, reconciler, maxConcurrency);
  }
}

export class ControllerQueues extends KeyQueue {
  /** Resync's keys wait apart, so that no number of them stands in front of a change. */
  readonly resyncQueue: Queue = new Queue(this, 'Resync', this.ofKeys);

  override deliverTo(reconciler: TowpathFunction, maxConcurrency: number): void {
    super.deliverTo(reconciler, maxConcurrency);
    deliver(this.resyncQueue, reconciler, RESYNC_CONCURRENCY);
  }
}

function deliver(queue: Queue, reconciler: TowpathFunction, maxConcurrency: number): void {
  reconciler.allow(
    ['sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes', 'sqs:ChangeMessageVisibility'],
    [queue.queueArn],
  );
  reconciler.function.addEventSourceMapping(queue.node.id, {
    eventSourceArn: queue.queueArn,
    batchSize: 1,
    reportBatchItemFailures: true,
    maxConcurrency,
  });
}
