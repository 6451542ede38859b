import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { promisify } from 'node:util';
import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import dynalite from 'dynalite';
import { clientConfigFor, LOOPBACK } from './local-aws.ts';
import type { TableSpec } from './template.ts';

export interface EmbeddedDynamoDb {
  endpoint: string;
  stop(): Promise<void>;
}

export async function startDynamoDb(tables: TableSpec[]): Promise<EmbeddedDynamoDb> {
  const server = dynalite({ createTableMs: 0 }).listen(0, LOOPBACK);
  await once(server, 'listening');
  const endpoint = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`;

  const client = new DynamoDBClient(clientConfigFor(endpoint));
  await Promise.all(tables.map((table) => client.send(new CreateTableCommand(table))));
  client.destroy();

  return {
    endpoint,
    async stop() {
      server.closeAllConnections();
      await promisify(server.close.bind(server))();
    },
  };
}
