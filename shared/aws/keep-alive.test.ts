import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { jest } from '@jest/globals';
import { serveOnLoopback } from '../../infra/local/loopback-server.ts';
import { Transport } from '../kube/transport.ts';
import { clientConfig } from './config.ts';
import { MAX_IDLE_MS } from './keep-alive.ts';

const LIMIT_MS = 2000;
const CONNECTIONS = 4;

const clients = {
  Kubernetes(server: string) {
    const transport = new Transport({ server, signIn: async () => ({}) }, { requestMs: LIMIT_MS });
    return { ask: () => transport.json({ method: 'GET', path: '/' }), close: () => transport.close() };
  },
  AWS(endpoint: string) {
    const client = new DynamoDB({ ...clientConfig(LIMIT_MS), endpoint, maxAttempts: 1 });
    return { ask: () => client.listTables({}), close: () => client.destroy() };
  },
};

describe.each(Object.entries(clients))('a client of %s whose idle connections have died', (_, connect) => {
  let server, client;
  const answers = () =>
    client.ask().then(
      () => true,
      () => false,
    );
  beforeEach(async () => {
    const waiting: any[] = [];
    server = await serveOnLoopback((_request, _body, response) => {
      // The first are answered together, so that each has a connection of its own.
      if (waiting.push(response) >= CONNECTIONS)
        for (const each of waiting) if (!each.writableEnded) each.end('{}');
    });
    client = connect(server.endpoint);
    await Promise.all(Array.from({ length: CONNECTIONS }, client.ask));
    await new Promise(setImmediate);
    server.deaden();
  });
  afterEach(() => {
    jest.restoreAllMocks();
    client.close();
    server.stop();
  });

  it('tries none of them after a freeze', async () => {
    jest.spyOn(Date, 'now').mockReturnValue(Date.now() + MAX_IDLE_MS + 1000);
    expect(await answers()).toBe(true);
  });

  it('tries only one of them otherwise', async () => {
    expect([await answers(), await answers()]).toEqual([false, true]);
  });
});
