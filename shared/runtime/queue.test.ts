import { Queues } from './queue.ts';

const keys = (count: number, controller = 'rollout') =>
  Array.from({ length: count }, (_, n) => ({
    key: { controller, kind: 'K', namespace: 'n', name: `o${n}` },
  }));

/** `refuse` gives the failure for an entry, if any. */
function queues(refuse = (_name: string, _request: number): object | undefined => undefined) {
  const accepted: string[] = [];
  const sizes: number[] = [];
  const sqs = {
    async send({ input: { QueueUrl, Entries } }) {
      sizes.push(Entries.length);
      const Failed = Entries.flatMap(({ Id, MessageBody }) => {
        const { name } = JSON.parse(MessageBody);
        const failure = refuse(name, sizes.length);
        if (!failure) accepted.push(`${QueueUrl} ${name}`);
        return failure ? [{ Id, ...failure }] : [];
      });
      return { Failed };
    },
  };
  return { accepted, sizes, sender: new Queues(sqs, { rollout: 'q1', analysis: 'q2' }) };
}

it("sends each key to its controller's queue, ten at a time", async () => {
  const { sender, accepted, sizes } = queues();
  await sender.sendAll([...keys(1, 'analysis'), ...keys(72)]);

  expect(sizes).toEqual([1, 10, 10, 10, 10, 10, 10, 10, 2]);
  expect(accepted).toEqual(['q2 o0', ...keys(72).map(({ key }) => `q1 ${key.name}`)]);
});

it('sends again only the entries that failed', async () => {
  const { sender, accepted } = queues((name, request) => (name === 'o1' && request < 3 ? {} : undefined));
  await sender.sendAll(keys(3));
  expect(accepted).toEqual(['q1 o0', 'q1 o2', 'q1 o1']);
});

it.each([
  { SenderFault: false, requests: 4 },
  { SenderFault: true, requests: 1 },
])(
  'gives up after $requests requests when SenderFault is $SenderFault',
  async ({ SenderFault, requests }) => {
    const { sender, sizes } = queues(() => ({ SenderFault, Code: 'KmsDisabled', Message: 'no key' }));
    await expect(sender.sendAll(keys(2))).rejects.toThrow('SQS refused 2 keys for q1: KmsDisabled: no key');
    expect(sizes).toHaveLength(requests);
  },
);

it('names a controller that has no queue', async () => {
  await expect(queues().sender.sendAll(keys(1, 'batch'))).rejects.toThrow('batch controller has no queue');
});
