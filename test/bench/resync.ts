import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { SQS } from '@aws-sdk/client-sqs';
import { clientConfigFor } from '../../infra/local/local-aws.ts';
import { until } from '../support/until.ts';
import type { TowpathSide } from './sides.ts';

/** Resolves when the keys are queued. By default they are spread as in a deployment. */
export async function fireResync({ runner }: TowpathSide, event?: { spreadSeconds: number }): Promise<void> {
  const outcome = await runner.fire('resync', { event });
  if (!outcome.ok) throw new Error(`Resync failed: ${outcome.error}`);
}

export async function resyncAll(side: TowpathSide): Promise<void> {
  await fireResync(side, { spreadSeconds: 0 });
  await side.rest();
}

/** Resolves when a new run is watching, and the older one has stepped down. */
export async function handOver({ runner }: TowpathSide): Promise<void> {
  let isWatching = false;
  const listen = ({ message }) => (isWatching ||= message === 'watching');
  runner.events.on('log', listen);
  void runner.fire('watcher');
  await until('one new watcher is left', () => isWatching && runner.running('watcher') === 1, {
    timeoutMs: 300_000,
  });
  runner.events.off('log', listen);
}

export async function loseCheckpoint({ runner }: TowpathSide): Promise<void> {
  await runner.kill('watcher');
  const dynamodb = new DynamoDB(clientConfigFor(runner.dynamoDb.endpoint));
  await dynamodb.deleteItem({ TableName: runner.dynamoDb.tables[0], Key: { id: { S: 'watcher' } } });
  dynamodb.destroy();
}

/** Stands for waiting out the keys that a start has spread over many minutes. */
export async function dropQueuedKeys({ runner }: TowpathSide): Promise<void> {
  const { queue, resync } = runner.controller('rollout');
  const sqs = new SQS(clientConfigFor(queue.url.replace(/(:\d+)\/.*/, '$1')));
  for (const { url } of [queue, resync.queue]) await sqs.purgeQueue({ QueueUrl: url });
  sqs.destroy();
}
