// The part of Lambda's runtime that a handler can see. One process loads one handler and runs one invocation
// at a time, which arrives over the IPC channel.
import { pathToFileURL } from 'node:url';
import type { Context } from 'aws-lambda';

export interface WorkerRequest {
  id: string;
  event: unknown;
  /** Epoch milliseconds. */
  deadline: number;
}

export type WorkerReply =
  { type: 'ready' } | { type: 'returned'; value: unknown } | { type: 'threw'; error: string };

type Handler = (event: unknown, context: Partial<Context>) => Promise<unknown>;

const [modulePath = '', exportName = ''] = process.argv.slice(2);
const { AWS_LAMBDA_FUNCTION_NAME: functionName, AWS_LAMBDA_FUNCTION_MEMORY_SIZE, AWS_REGION } = process.env;

// However the runner ends, this process ends with it.
process.on('disconnect', () => process.exit());

const loading = import(pathToFileURL(modulePath).href) as Promise<Record<string, Handler | undefined>>;
// A failure to load is reported as the failure of each invocation.
await loading.catch(() => {});

async function invoke({ id, event, deadline }: WorkerRequest): Promise<WorkerReply> {
  try {
    const handler = (await loading)[exportName];
    if (!handler) throw new Error(`${modulePath} does not export ${exportName}`);
    const value = await handler(event, {
      awsRequestId: id,
      functionName,
      functionVersion: '$LATEST',
      invokedFunctionArn: `arn:aws:lambda:${AWS_REGION}:000000000000:function:${functionName}`,
      memoryLimitInMB: AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
      getRemainingTimeInMillis: () => Math.max(0, deadline - Date.now()),
    });
    return { type: 'returned', value };
  } catch (error) {
    return { type: 'threw', error: error instanceof Error ? error.message : String(error) };
  }
}

const reply = (message: WorkerReply) => process.send?.(message);

process.on('message', (request: WorkerRequest) => void invoke(request).then(reply));
reply({ type: 'ready' });
