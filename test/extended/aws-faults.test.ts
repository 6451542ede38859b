import { type Link, startLink } from '../../infra/local/link.ts';
import { SILENT_MS } from '../../lambdas/watcher/relief.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { canaryRollout } from '../support/rollouts.ts';
import { useSandbox } from '../support/sandbox.ts';

// Faults of Lambda, SQS, DynamoDB and Scheduler, with the template's own visibility timeout. Nothing here is hurried.

let link: Link;
const t = useSandbox({
  controllers: ['rollout'],
  reconcilerTimeoutSeconds: 10,
  relayCluster: async ({ url }) => (link = await startLink(url)).url,
});
afterAll(() => link?.close());

const times = (message: string) => t.logs.filter((line) => line.message === message).length;
const aborted = () =>
  t.until('the canary has no pods', async () =>
    (await t.list(kinds.replicaSet)).some(({ spec }) => spec.replicas === 4),
  );

beforeEach(async () => {
  await t.apply(canaryRollout('web', { steps: [{ setWeight: 25 }, { pause: {} }] }));
  await t.untilRollout('web', { phase: 'Healthy' });
  await t.argo.setImage('web', 'shop:v2');
  await t.untilRollout('web', { phase: 'Paused' });
});

it('an abort outlasts a DynamoDB fault, and makes no dead letter', async () => {
  t.allowDenials(/dynamodb:UpdateItem/);
  const mend = t.runner.iam.revoke('rollout', 'dynamodb:UpdateItem');
  await t.argo.abort('web');
  await t.until('it has failed three times', () => times('message returned to the queue') >= 3).finally(mend);

  await aborted();
  expect((await t.runner.controller('rollout').deadLetters.inspect()).ready).toEqual([]);
});

it('an abort whose invocation is killed comes again when its message does', async () => {
  link.pause();
  await t.argo.abort('web');
  await t.runner
    .controller('rollout')
    .queue.send(
      JSON.stringify({ controller: 'rollout', kind: 'Rollout', namespace: t.namespace, name: 'web' }),
    );
  await t.until('an invocation has been killed', () => t.runner.kill('rollout')).finally(link.resume);

  await aborted();
  expect(t.logs).toContainEqual(
    expect.objectContaining({ function: 'rollout', message: 'invocation failed' }),
  );
  await t.until(
    'its message is done with',
    async () => (await t.runner.controller('rollout').queue.inspect()).inflight.length === 0,
  );
});

it('an abort reaches a function whose connections died while it was frozen', async () => {
  await t.until('it is idle', () => t.runner.running('rollout') === 0);
  expect(t.runner.freeze('rollout')).toBeGreaterThan(0);
  link.deaden();
  // The watcher's connections went the same way.
  await t.runner.kill('watcher');
  void t.runner.fire('watcher');

  await t.argo.abort('web');
  await aborted();
});

it('a tick leaves a sound watcher alone, and one that is late replaces a dead one, though another was lost', async () => {
  const schedule = t.runner.schedule('watcher');
  const before = t.runner.invocations().watcher!;
  schedule.tick();
  await t.until(
    'the tick has ended',
    () => t.runner.invocations().watcher! > before && t.runner.running('watcher') === 1,
  );
  expect(times('watching') + times('superseded')).toBe(0);

  await t.runner.kill('watcher');
  await t.argo.abort('web');
  void schedule.loseNext();
  void schedule.delayNext(SILENT_MS);
  schedule.tick();
  schedule.tick();

  await aborted();
  await t.until('the new run is watching', () => times('watching') === 1);
});
