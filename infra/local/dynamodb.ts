import { once } from 'node:events';
import { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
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

  async function stop(): Promise<void> {
    // dynalite's own `close` shuts its database too, and a request still under way then throws. The database is
    // only memory, so it is left to the garbage collector.
    const closed = once(Server.prototype.close.call(server), 'close');
    server.closeAllConnections();
    await closed;
  }

  const client = new DynamoDBClient(clientConfigFor(endpoint));
  try {
    await Promise.all(tables.map((table) => client.send(new CreateTableCommand(table))));
    return { endpoint, stop };
  } catch (error) {
    await stop();
    throw error;
  } finally {
    client.destroy();
  }
}
