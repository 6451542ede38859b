import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { APIGatewayProxyStructuredResultV2 as Reply } from 'aws-lambda';
import { createAuthority } from './cluster/credentials.ts';
import type { InvocationOutcome } from './worker.ts';

/** Lambda's limit on the payload of one invocation. */
const MAX_PAYLOAD_BYTES = 6 * 1024 * 1024;

export interface FunctionUrl {
  /** Ends in a slash, as Lambda's do. */
  url: string;
  /** The authority that signed its certificate, in PEM. */
  ca: string;
  stop(): void;
}

/** A Lambda function URL on loopback. As on Lambda, an invocation goes on when its caller has stopped waiting. */
export async function startFunctionUrl(
  invoke: (event: { rawPath: string }) => Promise<InvocationOutcome>,
): Promise<FunctionUrl> {
  // Requests take turns: a burst would otherwise start a process for each, which is far slower than waiting.
  let turn: Promise<unknown> = Promise.resolve();

  async function answer(request: IncomingMessage): Promise<Reply> {
    const body = await readBody(request);
    if (!body) return { statusCode: 413 };
    const [rawPath = '', rawQueryString = ''] = (request.url ?? '').split('?');
    const event = {
      version: '2.0',
      rawPath,
      rawQueryString,
      headers: request.headers,
      requestContext: { http: { method: request.method, path: rawPath } },
      body: body.toString('base64'),
      isBase64Encoded: true,
    };
    const invocation = turn.then(() => invoke(event));
    turn = invocation;
    const outcome = await invocation;
    return outcome.ok ? (outcome.value as Reply) : { statusCode: 502 };
  }

  const authority = await createAuthority();
  const server = createServer(await authority.issueServer(), (request, response) => {
    answer(request).then(
      ({ statusCode = 200, headers, body }) =>
        response.writeHead(statusCode, headers as Record<string, string>).end(body),
      () => response.destroy(),
    );
  });
  // The API server does not retry a call on a connection that closes just then, and the holding webhook fails closed.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `https://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    ca: authority.cert,
    stop: () => server.close().closeAllConnections(),
  };
}

/** Undefined when it is too large. */
async function readBody(request: IncomingMessage): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes <= MAX_PAYLOAD_BYTES) chunks.push(chunk);
  }
  return bytes <= MAX_PAYLOAD_BYTES ? Buffer.concat(chunks) : undefined;
}
