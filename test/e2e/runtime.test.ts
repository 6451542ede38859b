import { EventEmitter } from 'node:events';
import type { LogLine, RunnerEvents } from '../../infra/local/events.ts';
import { startRunner } from '../../infra/local/runner.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { argoLabels } from '../../shared/api/argo/names.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { flakyLink } from '../support/flaky-link.ts';
import { canaryRollout } from '../support/rollouts.ts';
import { useSandbox } from '../support/sandbox.ts';

const t = useSandbox({ controllers: ['rollout'], concurrency: { rollout: 3 }, reconcilerTimeoutSeconds: 6 });

const steps = [{ setWeight: 25 }, { pause: {} }, { setWeight: 75 }, { pause: { duration: 1 } }];
const controller = () => t.runner.controller('rollout');
const keyOf = (name: string) =>
  JSON.stringify({ controller: 'rollout', kind: 'Rollout', namespace: t.namespace, name });
const logged = (name: string, message: string) =>
  t.logs.filter((line) => line.function === name && line.message === message && !isLeftover(line));
const isLeftover = ({ fields: { key } }: LogLine) =>
  typeof key === 'string' && !key.includes(`/${t.namespace}/`);

async function podsByImage() {
  const replicaSets = await t.list(kinds.replicaSet);
  return replicaSets
    .map(({ spec }) => `${spec.template.spec.containers[0].image} x${spec.replicas}`)
    .sort((a, b) => a.localeCompare(b));
}

async function reachFirstPause() {
  await t.apply(canaryRollout('shop', { steps }));
  await t.untilRollout('shop', { phase: 'Healthy' });
  await t.argo.setImage('shop', 'shop:v2');
  await t.untilRollout('shop', { phase: 'Paused', currentStepIndex: 1 });
  expect(await podsByImage()).toEqual(['shop:v1 x3', 'shop:v2 x1']);
}

async function expectFullyPromoted() {
  const { status } = await t.untilRollout('shop', { phase: 'Healthy', currentStepIndex: steps.length });
  expect(status.stableRS).toBe(status.currentPodHash);
  expect(await podsByImage()).toEqual(['shop:v1 x0', 'shop:v2 x4']);
}

describe('a canary', () => {
  it('finishes although its reconciler is killed while scaling it, holding the lease', async () => {
    await reachFirstPause();
    const killed = new Promise<number>((resolve) => {
      t.runner.events.on('log', function killWhenScaling({ message, fields }) {
        if (message !== 'planned' || !JSON.stringify(fields.writes).includes('ReplicaSet')) return;
        t.runner.events.off('log', killWhenScaling);
        resolve(t.runner.kill('rollout'));
      });
    });

    await t.argo.promote('shop');
    expect(await killed).toBeGreaterThan(0);

    await expectFullyPromoted();
  });

  it('takes each step once although every message is delivered twice at the same time', async () => {
    controller().mapping.duplicating = true;
    const messageIds: string[] = [];
    const note = ({ event }: any) => messageIds.push(event.Records?.[0].messageId);
    t.runner.events.on('invoked', note);
    try {
      await reachFirstPause();
      await t.argo.promote('shop');
      await expectFullyPromoted();
    } finally {
      controller().mapping.duplicating = false;
      t.runner.events.off('invoked', note);
    }

    expect(messageIds).toHaveLength(new Set(messageIds).size * 2);
    const completed = await t.until('every step has its Event', async () => {
      const events = (await t.list(kinds.event)).filter(({ reason }) => reason === 'RolloutStepCompleted');
      return events.length >= steps.length && events;
    });
    expect(completed).toHaveLength(steps.length);
  });
});

describe('the watcher', () => {
  // With the controller paused, only the watcher can put a key in the queue.
  beforeEach(() => controller().mapping.pause());
  afterEach(() => controller().mapping.resume());

  const create = (name: string) => t.apply(canaryRollout(name, { replicas: 0 }));
  async function unqueued(names: string[]) {
    const queued = (await controller().queue.inspect()).ready.map((body) => JSON.parse(body));
    const here = queued.filter(({ namespace }) => namespace === t.namespace).map(({ name }) => name);
    return names.filter((name) => !here.includes(name));
  }
  const untilQueued = (names: string[]) =>
    t.until('every key is queued', async () => {
      expect(await unqueued(names)).toEqual([]);
      return true;
    });

  it('loses no change when it hands over during a burst', async () => {
    const names: string[] = [];
    const createNext = () => {
      names.push(`burst-${names.length}`);
      return create(names.at(-1)!);
    };

    await createNext();
    void t.runner.fire('watcher');
    await t.until('the older watcher has stepped down', async () => {
      await createNext();
      return logged('watcher', 'superseded').length > 0;
    });
    await createNext();

    await untilQueued(names);
    await t.until('one watcher is left', () => t.runner.running('watcher') === 1);
    controller().mapping.resume();
    for (const name of names) await t.untilRollout(name, { phase: 'Healthy' });
    expect(logged('watcher', 'cannot watch')).toEqual([]);
  });

  it('resumes from its checkpoint after being killed, and so sees a deletion in the gap', async () => {
    await create('doomed');
    controller().mapping.resume();
    await t.untilRollout('doomed', { phase: 'Healthy' });
    expect(await t.runner.kill('watcher')).toBe(1);
    await t.until('the queue has drained', async () => (await unqueued(['doomed'])).length === 1);
    await controller().mapping.pause();

    await t.kubectl('delete', 'rollout', 'doomed');
    await create('newcomer');
    expect(await unqueued(['newcomer'])).toEqual(['newcomer']);
    void t.runner.fire('watcher');

    await untilQueued(['doomed', 'newcomer']);
  });
});

describe('bad input', () => {
  it('sends a malformed message to the dead-letter queue, and harms no other', async () => {
    const malformed = ['not json', '{"controller":"rollout"}', keyOf('x').replace('Rollout', 'Secret')];
    for (const body of malformed) await controller().queue.send(body);
    await t.apply(canaryRollout('shop'));

    await t.untilRollout('shop', { phase: 'Healthy' });
    const deadLetters = await t.until('all are dead letters', async () => {
      const { ready } = await controller().deadLetters.inspect();
      return ready.length >= malformed.length && ready;
    });

    expect(deadLetters).toHaveLength(malformed.length);
    expect(deadLetters).toEqual(expect.arrayContaining(malformed));
    expect(logged('rollout', 'malformed message').map(({ fields }) => fields.cause)).toContainEqual(
      expect.stringContaining('not JSON'),
    );
  });

  it('retries a write that RBAC refuses, and logs who was refused what', async () => {
    t.allowDenials(/cannot (create|patch) resource "replicasets"/);
    const role = { kind: kinds.clusterRole, name: 'towpath:rollout' };
    const { rules } = await t.get(role.kind, role.name);
    const withoutCreate = rules.map((rule: any) =>
      rule.resources.includes('replicasets') ? { ...rule, verbs: ['get', 'list'] } : rule,
    );
    await t.kube.mergePatch(role, { rules: withoutCreate });
    try {
      await t.apply(canaryRollout('shop'));
      const refusal = await t.until('a refusal is logged', () => logged('rollout', 'write refused')[0]);
      expect(refusal.fields.cause).toMatch(/403.*"towpath:rollout" cannot create resource "replicasets"/);
    } finally {
      await t.kube.mergePatch(role, { rules });
    }

    await t.untilRollout('shop', { phase: 'Healthy' });
  });

  it('retries an unreachable API server, and logs the cause', async () => {
    const link = await flakyLink(t.sandbox);
    const events: RunnerEvents = new EventEmitter();
    events.on('log', (line: LogLine) => t.logs.push(line));
    // A second stack beside the first, with objects of its own.
    const runner = await startRunner({
      controllers: ['rollout'],
      scope: { instanceId: 'remote' },
      kubeconfigFor: async () => ({ path: link.kubeconfig }),
      events,
    });
    try {
      link.cut();
      await t.apply(canaryRollout('shop', { labels: { [argoLabels.instanceId]: 'remote' } }));
      await runner.controller('rollout').queue.send(keyOf('shop'));

      await t.until('a retry has failed too', () => logged('rollout', 'reconcile failed').length >= 2);
      await t.until('the watcher has noticed', () => logged('watcher', 'cannot watch')[0]);
      for (const line of [logged('rollout', 'reconcile failed')[0], logged('watcher', 'cannot watch')[0]]) {
        expect(line!.fields.cause).toContain(`the API server at ${link.url}`);
      }
      expect((await t.get(argoKinds.rollout, 'shop')).status).toBeUndefined();

      link.mend();
      await t.untilRollout('shop', { phase: 'Healthy' });
      expect((await runner.controller('rollout').deadLetters.inspect()).ready).toEqual([]);
    } finally {
      await runner.stop();
      link.close();
    }
  });
});
