import { createHash } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { jest } from '@jest/globals';
import { startDynamoDb } from '../../infra/local/dynamodb.ts';
import { serve } from '../../test/support/http-server.ts';
import { stateTable } from '../../test/support/state-table.ts';
import { kinds } from '../kube/kinds.ts';
import { create } from './writes.ts';

const directory = await mkdtemp(join(tmpdir(), 'towpath-handler-'));
const dynamoDb = await startDynamoDb([stateTable]);
let queueIsDown = false;
const sqs = await serve(({ body }, response) => {
  if (queueIsDown) return response.writeHead(400).end('{}');
  return {
    MD5OfMessageBody: createHash('md5')
      .update(JSON.parse(body).MessageBody ?? '')
      .digest('hex'),
  };
});
const apiServer = await serve(({ url }, response) =>
  url!.includes('forbidden') ? response.writeHead(403).end('User "rollout" cannot get it') : {},
);

const path = join(directory, 'kubeconfig');
const kubeconfig = {
  clusters: [{ name: 'c', cluster: { server: apiServer.url } }],
  contexts: [{ name: 'c', context: { cluster: 'c' } }],
};
await writeFile(path, JSON.stringify(kubeconfig));
Object.assign(process.env, {
  AWS_ENDPOINT_URL_SQS: sqs.url,
  AWS_ENDPOINT_URL_DYNAMODB: dynamoDb.endpoint,
  TOWPATH_SETTINGS: JSON.stringify({
    cluster: { signIn: 'kubeconfig', path, context: 'c' },
    table: stateTable.TableName,
    queues: { rollout: `${sqs.url}/0/rollout` },
  }),
});

// Imported only now, as the AWS clients read their endpoints when they are made.
const { reconcilerHandler } = await import('./handler.ts');

afterAll(() =>
  Promise.all([sqs.stop(), apiServer.stop(), dynamoDb.stop(), rm(directory, { recursive: true })]),
);

const keyFor = (name: string) =>
  JSON.stringify({ controller: 'rollout', kind: 'Rollout', namespace: 'shop', name });
const inAnHour = () => ({
  writes: [],
  wakeAt: new Date(Date.now() + 3_600_000),
  waitingFor: 'the pause to end',
});

/** One invocation: its reply, what it asked of SQS, and the lines that it printed. */
async function invoke(body: string, plan) {
  const lines: any[] = [];
  const spies = [process.stdout, process.stderr].map((stream) =>
    jest.spyOn(stream, 'write').mockImplementation((text) => lines.push(String(text)) > 0),
  );
  const handler = reconcilerHandler('rollout', {
    observe: ({ namespace, name }, reads) => reads.get({ kind: kinds.pod, namespace, name }),
    plan,
  });
  const before = sqs.requests.length;
  const reply = await handler(
    { Records: [{ messageId: 'm1', receiptHandle: 'r1', body }] },
    { getRemainingTimeInMillis: () => 60_000 },
  ).finally(() => spies.forEach((spy) => spy.mockRestore()));

  const printed = lines.filter((line) => line.startsWith('{')).map((line) => JSON.parse(line));
  return {
    failed: reply.batchItemFailures.map(({ itemIdentifier }) => itemIdentifier),
    queued: sqs.requests.slice(before).map((request) => JSON.parse(request.body)),
    logs: printed.filter((line) => !line._aws),
    metrics: printed.find((line) => line._aws),
  };
}

it('logs reasons but no objects, and counts by function alone', async () => {
  const pod = { metadata: { name: 'web', namespace: 'shop' }, spec: { password: 'hunter2' } };
  const plan = jest.fn(() => ({ writes: [] }));
  plan.mockReturnValueOnce({ writes: create(kinds.pod, pod, { reason: 'start it' }) });

  const { failed, queued, logs, metrics } = await invoke(keyFor('web'), plan);

  expect([failed, queued]).toEqual([[], []]);
  expect(logs).toMatchObject([
    { message: 'planned', key: 'rollout/Rollout/shop/web', writes: ['create Pod/shop/web: start it'] },
    { message: 'reconciled', outcome: 'settled' },
  ]);
  expect(JSON.stringify(logs)).not.toMatch('hunter2');
  expect(metrics).toMatchObject({ service: 'rollout', Reconciles: 1, Writes: 1 });
  expect(metrics._aws.CloudWatchMetrics).toMatchObject([{ Namespace: 'Towpath', Dimensions: [['service']] }]);
});

it('sets one timer, as long as SQS allows, however often the key comes', async () => {
  const first = await invoke(keyFor('paused'), inAnHour);
  const second = await invoke(keyFor('paused'), inAnHour);

  expect(first.queued).toMatchObject([{ MessageBody: keyFor('paused'), DelaySeconds: 900 }]);
  expect(second.queued).toEqual([]);
  expect(second.logs).toMatchObject([{ waitingFor: 'the pause to end' }]);
});

it('retries a refusing API server with a new message, and logs its words', async () => {
  const { failed, queued, logs, metrics } = await invoke(keyFor('forbidden'), inAnHour);

  expect(failed).toEqual([]);
  expect(queued).toMatchObject([{ MessageBody: keyFor('forbidden') }]);
  expect(queued[0].DelaySeconds).toBeLessThanOrEqual(3);
  expect(logs).toMatchObject([
    { level: 'ERROR', cause: expect.stringContaining('403: User "rollout" cannot') },
  ]);
  expect(metrics).toMatchObject({ Errors: 1 });
});

it('logs and counts a terminal error, and does not retry it', async () => {
  const { failed, queued, logs, metrics } = await invoke(keyFor('bad'), () => ({
    writes: [],
    terminal: 'no',
  }));

  expect([failed, queued]).toEqual([[], []]);
  expect(logs[0]).toMatchObject({ message: 'terminal error', cause: 'no' });
  expect(metrics).toMatchObject({ TerminalErrors: 1 });
});

it('hurries a malformed message to the dead-letter queue', async () => {
  const { failed, queued, metrics } = await invoke('{', inAnHour);

  expect(failed).toEqual(['m1']);
  expect(queued).toMatchObject([{ ReceiptHandle: 'r1', VisibilityTimeout: 1 }]);
  expect(metrics).toMatchObject({ MalformedMessages: 1 });
});

it('keeps the message when it cannot set its timer', async () => {
  queueIsDown = true;
  const { failed } = await invoke(keyFor('unlucky'), inAnHour).finally(() => (queueIsDown = false));
  expect(failed).toEqual(['m1']);
});
