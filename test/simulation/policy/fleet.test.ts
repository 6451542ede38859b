import { towpathKinds } from '../../../shared/api/towpath/kinds.ts';
import { KubeError } from '../../../shared/kube/errors.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { towpath } from '../../support/operator.ts';
import { aJudgedApp, check } from '../analysis/scenario.ts';
import { pause, weight } from '../rollout/manifests.ts';
import { aFleetOf, type Fleet, GROUP } from './fleet.ts';
import { Office } from './office.ts';

const steps = [weight(25), pause(), weight(50), pause()];
const member = { group: 'shop', steps };
const names = (fleet: Fleet, test: (status: any) => unknown) =>
  fleet.all.filter(({ status }) => test(status)).map(({ metadata }) => metadata.name);
const warnings = ({ world }: Fleet) =>
  world.store
    .all(kinds.event)
    .filter(({ type }) => type === 'Warning')
    .map(({ message }) => message);

async function anUpdateOf(...members: Parameters<typeof aFleetOf>) {
  const fleet = await aFleetOf(...members);
  await fleet.after(() => fleet.apply('v2'));
  return fleet;
}

describe('a group', () => {
  it('starts no step until every member has finished the one before', async () => {
    const fleet = await anUpdateOf({ api: member, web: member, other: { steps } });
    await fleet.after(() => ['web', 'other'].forEach((name) => fleet.promote(name)));
    expect(fleet.pods('v2')).toEqual({ api: 1, web: 1, other: 2 });
    expect(fleet.get('web').status.message).toBe('waiting for api, of its group shop, to finish step 2');
    await fleet.after(() => fleet.promote('api'));
    expect(fleet.pods('v2')).toEqual({ api: 2, web: 2, other: 2 });
    expect(warnings(fleet)).toEqual([]);
  });

  it('does not wait for a member that is not updating', async () => {
    const fleet = await aFleetOf({ api: member, web: { ...member, steps: [weight(25), weight(50)] } });
    await fleet.after(() => fleet.apply('v2', ['web']));
    expect(fleet.pods('v2')).toEqual({ api: 0, web: 4 });
  });

  it('releases a lower order first', async () => {
    const fleet = await anUpdateOf({ web: { ...member, order: 2 }, api: { ...member, order: 1 } });
    await fleet.after(() => fleet.promote('api'));
    expect(fleet.pods('v2')).toEqual({ api: 2, web: 0 });
    await fleet.after(() => fleet.promote('api'));
    expect(fleet.pods('v2')).toEqual({ api: 4, web: 1 });
  });

  it('aborts every member that is updating, whichever write the first dies after', async () => {
    for (let nth = 1; nth <= 12; nth++) {
      const fleet = await aFleetOf({
        api: member,
        web: member,
        later: { ...member, order: 1 },
        idle: member,
        other: { steps },
      });
      await fleet.after(() => fleet.apply('v2', ['api', 'web', 'later', 'other']));
      fleet.world.crashAfterWrite(nth, 5);
      await fleet.after(() => fleet.command('api', { abort: true }), 20);
      expect(names(fleet, ({ abortedAt }) => abortedAt)).toEqual(['api', 'web', 'later']);
      expect(fleet.pods('v2')).toEqual({ api: 0, web: 0, later: 0, idle: 0, other: 1 });
      expect(fleet.office.storyOf(fleet.get('web')).at(-1)).toBe(
        'aborted: api, of its group shop, was aborted',
      );
    }
  });

  it('lets a member abort while the others cannot be written, and tells them later', async () => {
    const fleet = await anUpdateOf({ api: member, web: member });
    fleet.world.admission = ({ name }) => {
      if (name === 'web') throw new KubeError(500, 'the webhook is down');
    };
    await fleet.after(() => fleet.command('api', { abort: true }));
    expect(fleet.pods('v2')).toEqual({ api: 0, web: 1 });
    await fleet.after(() => (fleet.world.admission = undefined), 60);
    expect(fleet.pods('v2')).toEqual({ api: 0, web: 0 });
  });

  it('goes on once every member has been retried, and says whom it waits for', async () => {
    const fleet = await anUpdateOf({ api: member, web: member });
    await fleet.after(() => fleet.command('api', { abort: true }));
    await fleet.after(() => fleet.command('api', { abort: false }));
    expect(fleet.get('api').status.message).toBe('waiting for web, of its group shop, which is aborted');
    await fleet.after(() => fleet.command('web', { abort: false }));
    expect(fleet.pods('v2')).toEqual({ api: 1, web: 1 });
  });

  it.each<[string, (fleet: Fleet) => void]>([
    ['is deleted', (fleet) => fleet.delete('api')],
    ['leaves the group', (fleet) => fleet.patch('api', { metadata: { labels: { [GROUP]: null } } })],
    ['gets its old template back', (fleet) => fleet.apply('v1', ['api'])],
  ])('goes on at once when the member that it waits for %s', async (_, act) => {
    const fleet = await anUpdateOf({ api: member, web: member });
    await fleet.after(() => fleet.promote('web'));
    await fleet.after(() => act(fleet));
    expect(fleet.pods('v2').web).toBe(2);
  });

  it('names a member whose new spec is invalid, with a Warning', async () => {
    const fleet = await aFleetOf({ api: member, web: member });
    fleet.patch('api', { spec: { progressDeadlineSeconds: -1 } });
    await fleet.after(() => fleet.apply('v2'));
    expect(warnings(fleet)).toContain('The update is waiting for api, of its group shop, which is invalid');
    expect((await towpath(fleet.world, 'status web -o json')).json).toMatchObject({
      state: 'held',
      hold: { kind: 'GroupStuck', liftedBy: 'whoever may mend api' },
    });
  });

  it('goes back in step, but not at the pace of a member that a policy holds', async () => {
    const fleet = await anUpdateOf({ api: member, web: member });
    await fleet.after(() => ['api', 'web'].forEach((name) => fleet.command(name, { promoteFull: true })));
    await fleet.after(() => fleet.apply('v1'));
    await fleet.after(() => fleet.promote('web'));
    expect(fleet.pods('v1')).toEqual({ api: 1, web: 1 });
    fleet.office.decree('sale', { freeze: {} });
    await fleet.after(() => fleet.apply('v3', ['api']));
    expect(fleet.pods('v1').web).toBe(2);
  });

  it('holds a member whose order is no number', async () => {
    const fleet = await aFleetOf({ web: member });
    fleet.patch('web', { metadata: { annotations: { 'towpath.dev/group-order': 'first' } } });
    await fleet.after(() => fleet.apply('v2'));
    expect(fleet.get('web').status.message).toMatch(/towpath.dev\/group-order is not a whole number/);
  });
});

describe('a cap', () => {
  const alone = { steps: [weight(25), pause()] };
  const running = (fleet: Fleet) =>
    Object.entries(fleet.pods('v2')).flatMap(([name, pods]) => (pods === 1 ? name : []));

  async function aQueueOf(order: string[], maxConcurrent: number) {
    const fleet = await aFleetOf(Object.fromEntries(order.toSorted().map((name) => [name, alone])));
    fleet.office.decree('cap', { maxConcurrent });
    for (const name of order) await fleet.after(() => fleet.apply('v2', [name]), 3);
    return fleet;
  }

  it('serves releases in the order in which they came, however each place is freed', async () => {
    const fleet = await aQueueOf(['d', 'b', 'e', 'a', 'c'], 2);
    expect(running(fleet)).toEqual(['b', 'd']);
    await fleet.after(() => fleet.promote('b'));
    expect(running(fleet)).toEqual(['d', 'e']);
    await fleet.after(() => fleet.command('d', { abort: true }));
    expect(running(fleet)).toEqual(['a', 'e']);
    await fleet.after(() => fleet.delete('e'));
    expect(running(fleet)).toEqual(['a', 'c']);
  });

  it('gives the last place to one of two that race for it', async () => {
    const fleet = await aFleetOf({ web: alone });
    const { world, office } = fleet;
    office.decree('cap', { maxConcurrent: 1 });
    const rival = {
      uid: 'rival',
      key: { controller: 'release', kind: 'Application', namespace: 'shop', name: 'rival' },
    };
    world.admission = ({ kind }) => {
      if (kind === towpathKinds.policy && office.queued.length === 0)
        world.store.setStatus(kind, office.policies[0], { queue: [rival] });
    };
    await fleet.after(() => fleet.apply('v2'));
    expect([office.queued, running(fleet)]).toEqual([['rival', 'web'], []]);
  });

  it('frees the place whichever write its holder dies after', async () => {
    for (let nth = 1; nth <= 14; nth++) {
      const fleet = await aQueueOf(['a', 'b'], 1);
      fleet.world.crashAfterWrite(nth, 5);
      await fleet.after(() => fleet.promote('a'), 30);
      expect([nth, running(fleet), fleet.office.queued]).toEqual([nth, ['b'], ['b']]);
    }
  });

  it('counts a group as one release', async () => {
    const fleet = await aFleetOf({
      a: { ...alone, group: 'shop' },
      b: alone,
      c: { ...alone, group: 'shop' },
    });
    fleet.office.decree('cap', { maxConcurrent: 1 });
    for (const name of ['a', 'b', 'c']) await fleet.after(() => fleet.apply('v2', [name]), 3);
    expect(running(fleet)).toEqual(['a', 'c']);
  });
});

describe("a Rollout's history", () => {
  it('has each version with its images and change cause, and how it went on', async () => {
    const fleet = await aFleetOf({
      web: { steps: [weight(25), pause(5), weight(50), pause(), weight(75), pause()] },
    });
    fleet.patch('web', {
      metadata: { annotations: { 'kubernetes.io/change-cause': 'A new \u001b[31mcart' } },
    });
    await fleet.after(() => fleet.apply('v2'));
    await fleet.after(() => fleet.promote('web'));
    await fleet.after(() => fleet.command('web', { abort: true }));
    await fleet.after(() => fleet.command('web', { abort: false }), 3);
    await fleet.after(() => fleet.command('web', { promoteFull: true }));
    await fleet.after(() => fleet.apply('v3'), 3);
    await fleet.after(() => fleet.apply('v2'));

    const { out } = await towpath(fleet.world, 'history web', { columns: 100 });
    expect(out.replace(/-[a-z\d]{8,10}\b/g, '-HASH').replace(/\d\d:\d\d:\d\dZ/g, 'TIME'))
      .toMatchInlineSnapshot(`
     "rollout/web

     version 4-HASH  v2, "A new \\u001b[31mcart"
     └─ ✓ TIME restored

     version 3-HASH  v3, "A new \\u001b[31mcart"
     ├─ ● TIME started
     ├─ ‖ TIME paused      step 2/6, CanaryPauseStep
     └─ · TIME superseded  by 4-HASH

     version 2-HASH  v2, "A new \\u001b[31mcart"
     ├─ ● TIME started
     ├─ ‖ TIME paused    step 2/6, CanaryPauseStep
     ├─ ● TIME advanced  step 2/6, promoted by its timer
     ├─ ‖ TIME paused    step 4/6, CanaryPauseStep
     ├─ ● TIME advanced  step 4/6, promoted by hand
     ├─ ‖ TIME paused    step 6/6, CanaryPauseStep
     ├─ ✗ TIME aborted   step 6/6, by hand
     ├─ ● TIME started
     ├─ ‖ TIME paused    step 2/6, CanaryPauseStep
     ├─ ● TIME advanced  step 2/6, promoted in full by hand
     └─ ✓ TIME promoted

     version 1-HASH  v1
     └─ ✓ TIME promoted
     "
    `);
  });

  it('names the metric that aborted a version, and its value', async () => {
    const app = await aJudgedApp({ canary: { steps: [weight(25), { analysis: check }] } });
    const office = new Office(app.world, 'shop');
    app.setImage('faulty');
    await app.world.run(20);
    expect(office.storyOf(app.rollout)).toEqual([
      'started',
      expect.stringMatching(/^aborted: metric \S+ measured 0.4$/),
    ]);
  });

  it('stays within its limits', async () => {
    const fleet = await anUpdateOf({ web: { steps } });
    for (let round = 0; round < 20; round++) {
      await fleet.after(() => fleet.command('web', { abort: true }), 3);
      await fleet.after(() => fleet.command('web', { abort: false }), 3);
    }
    expect(fleet.office.storyOf(fleet.get('web'))).toHaveLength(40);
    await fleet.world.comeToRest();
  });
});

it('shows a freeze on a release that has yet to meet it', async () => {
  const fleet = await anUpdateOf({ web: { steps } });
  await fleet.after(() => fleet.office.decree('sale', { freeze: {} }));
  expect((await towpath(fleet.world, 'status web')).out).toMatch(
    /Hold +Frozen: frozen by ReleasePolicy shop\/sale/,
  );
});

it('lets promote --full get no further than the approvals allow', async () => {
  const fleet = await aFleetOf({ canary: { steps }, preview: {} });
  fleet.office.decree('one', { approvals: [{ count: 1, groups: ['sre'], beyondPercent: 25 }] });
  await fleet.after(() => fleet.apply('v2'));
  await fleet.after(() =>
    ['canary', 'preview'].forEach((name) => fleet.command(name, { promoteFull: true })),
  );
  expect(fleet.pods('v2').canary).toBe(1);
  const { status } = fleet.get('preview');
  expect(status.blueGreen.activeSelector).not.toBe(status.currentPodHash);
  await fleet.after(() => fleet.all.forEach((each) => fleet.office.approve(each, 'first')));
  expect(names(fleet, ({ stableRS, currentPodHash }) => stableRS === currentPodHash)).toEqual([
    'canary',
    'preview',
  ]);
});
