import { buildApp } from 'fauxqs';
import { localAws, LOOPBACK } from './local-aws.ts';
import type { QueueSpec } from './template.ts';

const MAX_DELAY_SECONDS = 900;

export interface Message {
  MessageId: string;
  ReceiptHandle: string;
  Body: string;
  MD5OfBody: string;
  Attributes: Record<string, string>;
}

/** One queue, for the runner's own use. Functions go through the SDK and `url`. */
export interface Queue {
  url: string;
  arn: string;
  send(body: string): Promise<void>;
  /** A long poll. */
  receive(most: number): Promise<Message[]>;
  delete(message: Message): Promise<void>;
  /** Ends a received message's visibility timeout. */
  release(message: Message): Promise<void>;
  /** The bodies of the messages it holds, by state. Receives nothing. */
  inspect(): Promise<Record<'ready' | 'delayed' | 'inflight', string[]>>;
}

export interface EmbeddedSqs {
  endpoint: string;
  queues: Map<string, Queue>;
  stop(): Promise<void>;
}

type App = ReturnType<typeof buildApp>;

export async function startSqs(specs: QueueSpec[]): Promise<EmbeddedSqs> {
  const app = buildApp({ logger: false, defaultRegion: localAws.region });
  refuseLongDelays(app);
  const endpoint = await app.listen({ host: LOOPBACK, port: 0 });
  const queues = new Map<string, Queue>();
  for (const spec of specs) queues.set(spec.name, await createQueue(app, new URL(endpoint).host, spec));
  return { endpoint, queues, stop: () => app.close() };
}

const arnOf = (name: string) => `arn:aws:sqs:${localAws.region}:${localAws.accountId}:${name}`;

async function createQueue(app: App, host: string, spec: QueueSpec): Promise<Queue> {
  async function call<Reply>(action: string, request: object): Promise<Reply> {
    const reply = await app.inject({
      method: 'POST',
      url: '/',
      headers: { host, 'content-type': 'application/x-amz-json-1.0', 'x-amz-target': `AmazonSQS.${action}` },
      payload: JSON.stringify(request),
    });
    if (reply.statusCode !== 200) throw new Error(`SQS refused ${action}: ${reply.body}`);
    return reply.json<Reply>();
  }

  const { name, visibilitySeconds, redrive } = spec;
  const { QueueUrl } = await call<{ QueueUrl: string }>('CreateQueue', {
    QueueName: name,
    Attributes: {
      VisibilityTimeout: String(visibilitySeconds),
      RedrivePolicy:
        redrive &&
        JSON.stringify({
          deadLetterTargetArn: arnOf(redrive.queue),
          maxReceiveCount: redrive.maxReceiveCount,
        }),
    },
  });

  return {
    url: QueueUrl,
    arn: arnOf(name),
    send: (MessageBody) => call('SendMessage', { QueueUrl, MessageBody }),
    async receive(MaxNumberOfMessages) {
      const request = {
        QueueUrl,
        MaxNumberOfMessages,
        WaitTimeSeconds: 20,
        MessageSystemAttributeNames: ['All'],
      };
      return (await call<{ Messages?: Message[] }>('ReceiveMessage', request)).Messages ?? [];
    },
    delete: ({ ReceiptHandle }) => call('DeleteMessage', { QueueUrl, ReceiptHandle }),
    release: ({ ReceiptHandle }) =>
      call('ChangeMessageVisibility', { QueueUrl, ReceiptHandle, VisibilityTimeout: 0 }),
    async inspect() {
      const reply = await app.inject({ url: `/_fauxqs/queues/${name}`, headers: { host } });
      const { ready, delayed, inflight } = reply.json<Inspection>().messages;
      return {
        ready: ready.map(({ body }) => body),
        delayed: delayed.map(({ body }) => body),
        inflight: inflight.map(({ message }) => message.body),
      };
    },
  };
}

interface Inspection {
  messages: {
    ready: { body: string }[];
    delayed: { body: string }[];
    inflight: { message: { body: string } }[];
  };
}

interface Delayed {
  DelaySeconds?: number;
}

/** fauxqs accepts any delay. SQS does not, and a timer that works only here would be a bug found in production. */
function refuseLongDelays(app: App): void {
  app.addHook('preHandler', async (request, reply) => {
    const body = (request.body ?? {}) as Delayed & { Entries?: Delayed[] };
    const refused = (body.Entries ?? [body])
      .map(({ DelaySeconds = 0 }) => DelaySeconds)
      .find((delay) => !Number.isInteger(delay) || delay < 0 || delay > MAX_DELAY_SECONDS);
    if (refused === undefined) return;
    await reply
      .code(400)
      .type('application/x-amz-json-1.0')
      .send({
        __type: 'com.amazonaws.sqs#InvalidParameterValue',
        message: `DelaySeconds must be a whole number from 0 to ${MAX_DELAY_SECONDS}, not ${refused}`,
      });
  });
}
