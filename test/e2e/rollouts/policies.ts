import { readFileSync } from 'node:fs';
import { DateTime } from 'luxon';
import { parse } from 'yaml';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { towpathKinds } from '../../../shared/api/towpath/kinds.ts';
import { connect } from '../../../shared/kube/connect.ts';
import { refTo } from '../../../shared/kube/object.ts';
import { runCommand } from '../../support/operator.ts';
import { canaryRollout } from '../../support/rollouts.ts';
import { cluster } from './sandbox.ts';

const example = (name: string) => `examples/policies/${name}.yaml`;
const towpath = (line: string, kubeconfig = cluster.sandbox.kubeconfig) =>
  runCommand([...line.split(' '), '--kubeconfig', kubeconfig, '-n', cluster.namespace]);

async function deploy(name: string, steps: object[] = []) {
  await cluster.apply(canaryRollout(name, { steps, labels: { team: 'a' } }));
  await cluster.untilRollout(name, { phase: 'Healthy' });
}

const untilHeld = (name: string, kind: string) =>
  cluster.until(`${name} is held as ${kind}`, async () => {
    const { hold } = (await cluster.get(towpathKinds.history, `${name}.rollout.argoproj.io`)).status;
    return hold?.kind === kind && hold;
  });

const untilPaused = (name: string) => cluster.untilRollout(name, { message: 'CanaryPauseStep' });

/** A kubeconfig for somebody whom the example's RoleBinding covers. */
async function member(name: string, group: string) {
  const kubeconfig = await cluster.sandbox.kubeconfigFor(name, [group]);
  await cluster.until(
    'RBAC has caught up',
    async () => (await towpath('history web', kubeconfig)).code === 0,
  );
  return kubeconfig;
}

describe('the policy examples', () => {
  it('freeze a release until their time, and its history says so', async () => {
    await deploy('web');
    await cluster.applyFile(example('freeze'));
    await cluster.kubectl('annotate', 'rollout', 'web', 'kubernetes.io/change-cause=A new cart');
    await cluster.argo.setImage('web', 'shop:v2');
    await untilHeld('web', 'Frozen');
    expect((await towpath('status web')).out).toMatch(
      /frozen by ReleasePolicy [^]*Ends +2099-01-04 08:00:00Z/,
    );

    const until = new Date(Date.now() + 3000).toISOString().replace(/\.\d+/, '');
    await cluster.patch(towpathKinds.policy, 'sale', { spec: { freeze: { until } } });
    await cluster.untilRollout('web', { phase: 'Healthy' });
    const latest = await cluster.until('the history has the end', async () => {
      const [version] = (await towpath('history web -o json')).json.versions;
      return version.transitions.at(-1).what === 'promoted' && version;
    });
    expect(latest).toMatchObject({ images: ['shop:v2'], changeCause: 'A new cart' });
    expect(latest.transitions.map(({ what }) => what)).toEqual(['started', 'held', 'promoted']);
    expect(latest.transitions[2].at >= until).toBe(true);
  });

  it('hold a release outside their windows, in the namespaces that they select', async () => {
    await deploy('web');
    await cluster.kubectl('label', 'namespace', cluster.namespace, 'tier=production');
    const policy = parse(readFileSync(example('windows'), 'utf8'));
    const [office] = policy.spec.windows;
    const day = DateTime.now().setZone(office.timeZone).setLocale('en-US').plus({ days: 3 });
    await cluster.apply({
      ...policy,
      spec: { ...policy.spec, windows: [{ ...office, days: [day.weekdayShort] }] },
    });
    try {
      await cluster.argo.setImage('web', 'shop:v2');
      const { until } = await untilHeld('web', 'OutsideWindow');
      expect(Date.parse(until)).toBe(day.set({ hour: 9 }).startOf('hour').toMillis());
    } finally {
      await cluster.kube.delete(refTo(towpathKinds.clusterPolicy, policy));
    }
    await cluster.untilRollout('web', { phase: 'Healthy' });
  });

  it('keep a misspelt field, and hold what they select', async () => {
    await deploy('web');
    await cluster.apply(parse(readFileSync(example('freeze'), 'utf8').replace('until', 'untill')));
    await cluster.argo.setImage('web', 'shop:v2');
    expect((await untilHeld('web', 'InvalidPolicy')).message).toMatch(/freeze.untill: unknown field/);
  });

  it('let one release run at a time, of several that start together', async () => {
    const names = ['a', 'b', 'c'];
    await Promise.all(names.map((name) => deploy(name, [{ setWeight: 25 }, { pause: {} }])));
    await cluster.applyFile(example('cap'));
    await Promise.all(names.map((name) => cluster.argo.setImage(name, 'shop:v2')));
    const queue = async () =>
      (await cluster.get(towpathKinds.policy, 'one-at-a-time')).status?.queue.map(({ key }) => key.name);
    await cluster.until('all are in the queue', async () => (await queue())?.length === 3);
    const order = await queue();
    for (const [index, name] of order.entries()) {
      await untilPaused(name);
      for (const later of order.slice(index + 1)) {
        await untilHeld(later, 'Queued');
        expect((await cluster.get(argoKinds.rollout, later)).status.updatedReplicas).toBeUndefined();
      }
      await (index === 0 ? cluster.kubectl('delete', 'rollout', name) : towpath(`promote ${name}`));
    }
    await cluster.until('the queue is empty', async () => (await queue()).length === 0);
  });

  it("need two approvals, which nobody can give in another's name", async () => {
    await deploy('web', [{ setWeight: 25 }, { setWeight: 50 }]);
    await cluster.applyFile(example('approvals'));
    await cluster.argo.setImage('web', 'shop:v2');
    await untilHeld('web', 'AwaitingApproval');
    expect((await towpath('promote web --full')).err).toMatch(
      /It waits while it is waiting for 2 people in sre/,
    );

    const [first, second] = [await member('first', 'sre'), await member('second', 'sre')];
    expect((await towpath('abort web', first)).err).toMatch(/forbidden/);
    expect((await towpath('approve web --for-version 9-other', first)).code).toBe(3);
    expect((await towpath('approve web', first)).out).toMatch(/first approves version 2-\w+ \(shop:v2\)/);
    expect((await towpath('approve web', first)).out).toMatch(/nothing to send/);

    const [own] = await cluster.list(towpathKinds.approval);
    const forge = async (user: string, groups: string[], by: object) => {
      const kube = await connect({
        signIn: 'kubeconfig',
        path: await cluster.sandbox.kubeconfigFor(user, groups),
      });
      const metadata = { name: 'forged', namespace: cluster.namespace };
      return kube
        .create(towpathKinds.approval, { metadata, spec: { ...own.spec, by } })
        .finally(() => kube.close());
    };
    const asSecond = { name: 'second', groups: ['sre'] };
    await expect(forge('first', ['sre'], asSecond)).rejects.toThrow(/spec.by.name must be your own name/);
    await expect(forge('admin', ['system:masters'], asSecond)).rejects.toThrow(/must be your own name/);
    await expect(forge('admin', ['system:masters'], { name: 'admin', groups: ['sre'] })).rejects.toThrow(
      /only groups that you are in/,
    );
    await expect(forge('outsider', [], { name: 'outsider', groups: [] })).rejects.toThrow(
      /cannot create resource "approvals"/,
    );
    await expect(
      cluster.patch(towpathKinds.approval, own.metadata.name, { spec: { version: '3-next' } }),
    ).rejects.toThrow(/cannot be changed/);

    await cluster.until(
      'one approval counts',
      async () => (await untilHeld('web', 'AwaitingApproval')).liftedBy === '1 more person in sre',
    );
    expect((await cluster.get(argoKinds.rollout, 'web')).status.updatedReplicas).toBe(1);
    await towpath('approve web', second);
    await cluster.untilRollout('web', { phase: 'Healthy' });
    expect((await towpath('history web')).out).toMatch(
      /in full by hand, through towpath-cli \(claimed\)[^]*by first \(proven\)[^]*by second \(proven\)/,
    );
  });

  it('let a hotfix past a freeze, with a reason', async () => {
    await deploy('web');
    await cluster.applyFile(example('override'));
    await cluster.argo.setImage('web', 'shop:v2');
    expect((await untilHeld('web', 'Frozen')).liftedBy).toMatch(/an override from on-call$/);
    const onCall = await member('duty', 'on-call');
    expect((await towpath('override web', onCall)).err).toMatch(/--reason/);
    expect((await towpath('override web --reason Hotfix', onCall)).code).toBe(0);
    await cluster.untilRollout('web', { phase: 'Healthy' });

    const [{ spec }] = await cluster.list(towpathKinds.override);
    const { status } = JSON.parse(await cluster.kubectl('auth', 'whoami', '-o', 'json'));
    const metadata = { name: 'mute', namespace: cluster.namespace };
    const mute = { ...spec, by: { name: status.userInfo.username, groups: [] }, reason: ' ' };
    await expect(cluster.kube.create(towpathKinds.override, { metadata, spec: mute })).rejects.toThrow(
      /must say why/,
    );
  });

  it('step a group together, in order, and abort it together', async () => {
    const names = ['api', 'worker', 'front'];
    await cluster.applyFile(example('group'));
    for (const name of names) await cluster.untilRollout(name, { phase: 'Healthy' });
    for (const name of names) await cluster.argo.setImage(name, 'shop:v2');
    await Promise.all([untilPaused('api'), untilPaused('worker')]);
    await towpath('promote api');
    expect((await untilHeld('api', 'AwaitingGroup')).message).toBe(
      'waiting for worker, of its group shop, to finish step 2',
    );
    expect((await untilHeld('front', 'AwaitingGroup')).message).toMatch(/to be released first$/);

    await towpath('abort worker');
    for (const name of names) await cluster.untilRollout(name, { phase: 'Degraded', abort: true });
    expect((await cluster.get(argoKinds.rollout, 'api')).status.message).toMatch(
      /worker, of its group shop, was aborted$/,
    );
  });
});

it("tells a step that was skipped by hand from the controller's own", async () => {
  await deploy('web', [{ setWeight: 25 }, { pause: {} }]);
  await cluster.argo.setImage('web', 'shop:failing');
  await cluster.untilRollout('web', { phase: 'Progressing', currentStepIndex: 0, updatedReplicas: 1 });
  await towpath('promote web');
  await untilPaused('web');
  expect((await towpath('history web')).out).toMatch(/promoted by hand past step 1, through towpath-cli/);
});

it("takes Towpath's kinds to be absent only if the cluster does not serve them, whatever RBAC says", async () => {
  const kube = await connect({
    signIn: 'kubeconfig',
    path: await cluster.sandbox.kubeconfigFor('nobody', []),
  });
  const statusOf = (kind) => kube.list(kind, { isStrict: true }).catch(({ status }) => status);
  expect(await statusOf(towpathKinds.policy)).toBe(403);
  expect(await statusOf({ ...towpathKinds.policy, group: 'absent.towpath.dev' })).toBe(404);
  kube.close();
});
