import { setImmediate as turn } from 'node:timers/promises';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { stateTable } from '../../test/support/state-table.ts';
import { startDynamoDb } from './dynamodb.ts';
import { clientConfigFor } from './local-aws.ts';

it('stops with requests under way, which fail and throw nothing in the server', async () => {
  const server = await startDynamoDb([stateTable]);
  const client = new DynamoDB({ ...clientConfigFor(server.endpoint), maxAttempts: 1 });
  const put = () => client.putItem({ TableName: stateTable.TableName, Item: { id: { S: 'one' } } });
  await put();

  const puts = Array.from({ length: 200 }, put);
  await Promise.race(puts);
  const outcomes = Promise.allSettled(puts);
  await server.stop();

  expect((await outcomes).map(({ status }) => status)).toContain('rejected');
  await turn();
  client.destroy();
});
