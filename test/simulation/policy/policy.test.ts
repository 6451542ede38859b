import { towpathKinds } from '../../../shared/api/towpath/kinds.ts';
import { KubeError } from '../../../shared/kube/errors.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { addHeartbeat, towpath } from '../../support/operator.ts';
import { APIS, deployed } from './drivers.ts';

const TWO_OF_SRE = { approvals: [{ count: 2, groups: ['sre', 'leads'], beyondPercent: 50 }] };
const LONG_FREEZE = { freeze: { seconds: 86_400, reason: 'The sale' } };

describe.each(APIS)('under the $name controller', (api) => {
  const ask = async (world, words: string) => towpath(world, `${words} ${api.title} -n ${api.namespace}`);

  it('a freeze holds a new version, says so, and ends on its timer', async () => {
    const { world, office, driver, wait, release } = await deployed(api);
    addHeartbeat(world, { controllers: [api.name] });
    office.decree('sale', { freeze: { seconds: 3000, reason: 'The sale' } });
    const { until } = office.policies[0].spec.freeze;
    expect(await release('v2')).toBe(0);

    const hold = {
      kind: 'Frozen',
      source: `ReleasePolicy ${api.namespace}/sale`,
      liftedBy: 'the end of the freeze, or an override',
      until,
    };
    for (const command of ['status', 'explain']) {
      expect((await ask(world, `${command} -o json`)).json).toMatchObject({ state: 'held', hold });
      expect((await ask(world, command)).out).toMatch(
        /Lifted by +the end of the freeze[^]*Ends +12:52:\d\dZ, in 4\dm/,
      );
    }
    await wait((Date.parse(until) - world.clock.now) / 1000 - 0.5);
    expect(driver.shareOf('v2')).toBe(0);
    await wait();
    expect(driver.shareOf('v2')).toBe(api.first);
    expect(office.storyOf(driver.object)).toContain(
      `held: frozen by ${hold.source} until ${until}: "The sale"`,
    );
  });

  it('a freeze stops a release in the middle, and keeps a promotion until it is deleted', async () => {
    const { office, driver, wait, release, promote } = await deployed(api);
    await release('v2');
    office.decree('all', { freeze: {}, namespaceSelector: { matchLabels: { tier: 'production' } } });
    expect(await promote('v2')).toBe(api.first);
    office.decree('all');
    await wait();
    expect(driver.shareOf('v2')).toBe(100);
  });

  it('a window opens by itself', async () => {
    const { office, driver, wait, release } = await deployed(api);
    // It is 12:02 UTC on a Tuesday.
    office.decree('hours', {
      windows: [{ days: ['Tue'], from: '09:00', to: '17:00', timeZone: 'America/New_York' }],
    });
    expect(await release('v2')).toBe(0);
    expect(office.historyOf(driver.object).hold).toMatchObject({
      kind: 'OutsideWindow',
      until: '2030-01-01T14:00:00Z',
    });
    await wait(2 * 3600);
    expect(driver.shareOf('v2')).toBe(api.first);
  });

  it('a policy that selects something else holds nothing', async () => {
    const { office, release } = await deployed(api);
    office.decree('other', { ...LONG_FREEZE, selector: { matchLabels: { team: 'b' } } });
    office.decree('all', { ...LONG_FREEZE, namespaceSelector: { matchLabels: { tier: 'staging' } } });
    expect(await release('v2')).toBe(api.first);
  });

  it('approvals count once for each person of the groups, and for one version', async () => {
    const { world, office, driver, wait, release, promote } = await deployed(api);
    office.decree('four-eyes', TWO_OF_SRE);
    expect(await release('v2')).toBe(api.first);
    office.approve(driver.object, 'first');
    office.approve(driver.object, 'first', ['leads']);
    office.approve(driver.object, 'outsider', ['developers']);
    office.approve(driver.object, 'early', ['sre'], { version: 'another' });
    office.override(driver.object);
    expect(await promote('v2')).toBe(api.first);
    expect((await ask(world, 'status -o json')).json).toMatchObject({
      hold: { kind: 'AwaitingApproval', liftedBy: '1 more person in sre or leads' },
      next: expect.arrayContaining([expect.stringMatching(/^towpath approve /)]),
    });

    office.approve(driver.object, 'second', ['leads']);
    await wait();
    expect(driver.shareOf('v2')).toBe(100);
    expect(office.storyOf(driver.object).slice(-2)).toEqual(['approved: second', 'promoted']);
    await release('v3');
    expect(await promote('v3')).toBe(api.first);
  });

  it('an override lets one version past a freeze', async () => {
    const { office, driver, wait, release, promote } = await deployed(api);
    office.decree('sale', {
      ...LONG_FREEZE,
      ...TWO_OF_SRE,
      overrides: { groups: ['leads'], skipApprovals: true },
    });
    await release('v2');
    office.override(driver.object, ['developers']);
    await wait();
    expect(driver.shareOf('v2')).toBe(0);
    office.override(driver.object, ['leads']);
    await wait();
    expect(await promote('v2')).toBe(100);
    expect(office.storyOf(driver.object)).toContain('overridden: A hotfix: on-call');
    expect(await release('v3')).toBe(0);
  });

  it.each([
    [{ frezee: {} }, 'frezee: unknown field'],
    [
      { windows: [{ from: '09:00', to: '17:00', timeZone: 'Mars/Olympus' }] },
      'windows[0].timeZone: must be an IANA zone',
    ],
    [
      { maxConcurrent: 5, selector: { matchExpressions: [{ key: 'team', operator: 'In' }] } },
      'selector: In and NotIn need values',
    ],
  ])('the malformed policy %j holds, even against an override', async (spec, problem) => {
    const { office, driver, wait, release } = await deployed(api);
    office.decree('broken', spec);
    await release('v2');
    office.override(driver.object);
    await wait();
    expect(driver.shareOf('v2')).toBe(0);
    expect(office.historyOf(driver.object).hold).toMatchObject({
      kind: 'InvalidPolicy',
      message: expect.stringContaining(problem),
    });
  });

  it('policies that cannot be read hold until they can', async () => {
    const { world, driver, wait, release } = await deployed(api);
    world.onRead = (kind) => {
      if (kind === towpathKinds.clusterPolicy) throw new KubeError(500, 'etcd is away');
    };
    expect(await release('v2')).toBe(0);
    world.onRead = undefined;
    await wait(150);
    expect(driver.shareOf('v2')).toBe(api.first);
  });

  it('a history that cannot be written holds nothing', async () => {
    const { world, release, promote } = await deployed(api);
    world.admission = ({ kind }) => {
      if (kind === towpathKinds.history) throw new KubeError(403, 'over quota');
    };
    await release('v2');
    expect(await promote('v2')).toBe(100);
  });

  it('no policy holds an abort', async () => {
    const { office, driver, wait, release } = await deployed(api);
    await release('v2');
    office.decree('broken', { ...LONG_FREEZE, frezee: {} });
    driver.abort();
    await wait(120);
    expect([driver.shareOf('v1'), driver.shareOf('v2')]).toEqual([100, 0]);
  });

  it('no policy holds going back to the version that was stable before, and no further', async () => {
    const { office, release, promote } = await deployed(api);
    for (const image of ['v2', 'v3']) {
      await release(image);
      await promote(image);
    }
    office.decree('sale', { ...LONG_FREEZE, ...TWO_OF_SRE });
    await release('v2');
    expect(await promote('v2')).toBe(100);
    await release('v1');
    expect(await promote('v1')).toBe(0);
  });

  it('takes a place under a cap, and gives it up', async () => {
    const { office, release, promote } = await deployed(api);
    office.decree('all', { maxConcurrent: 1 });
    expect([await release('v2'), office.queued.length]).toEqual([api.first, 1]);
    expect([await promote('v2'), office.queued]).toEqual([100, []]);
  });

  it('waits while a release of another API has the place', async () => {
    const { world, office, driver, wait, release } = await deployed(api);
    office.decree('all', { maxConcurrent: 1 });
    const other = {
      uid: 'other',
      key: { controller: 'another', kind: 'Other', namespace: 'blog', name: 'other' },
    };
    const setQueue = (queue) =>
      world.store.setStatus(towpathKinds.clusterPolicy, office.policies[0], { queue });
    setQueue([other]);
    expect(await release('v2')).toBe(0);
    expect((await ask(world, 'status -o json')).json).toMatchObject({
      state: 'moving',
      hold: { kind: 'Queued' },
    });
    setQueue(office.policies[0].status.queue.slice(1));
    await wait();
    expect(driver.shareOf('v2')).toBe(api.first);
  });

  it('with no policy, reads only its history when it has nothing to do', async () => {
    const { world, release } = await deployed(api);
    await release('v2');
    const read: string[] = [];
    world.onRead = ({ group, kind }) => {
      if (group === 'towpath.dev') read.push(kind);
    };
    await world.resync();
    expect(read).toEqual(['ReleaseHistory']);
  });
});

it.each(APIS.filter(({ name }) => name !== 'release'))(
  'no policy holds a change of size, under the $name controller',
  async (api) => {
    const { world, office, driver, wait } = await deployed(api);
    // As for a release from before there were histories.
    for (const { metadata } of world.store.all(towpathKinds.history))
      world.store.delete({ kind: towpathKinds.history, ...metadata });
    office.decree('sale', LONG_FREEZE);
    driver.size!.set(7);
    await wait();
    expect(driver.size!.get()).toBe(7);
  },
);

describe('an approval does not count', () => {
  async function awaitingApproval() {
    const scene = await deployed(APIS[0]!);
    scene.office.decree('one', { approvals: [{ count: 1, groups: ['sre'] }] });
    await scene.release('v2');
    return scene;
  }

  it('without the admission policy', async () => {
    const { world, office, driver, wait } = await awaitingApproval();
    world.store.delete({ kind: kinds.validatingAdmissionPolicyBinding, name: 'towpath-signatures' });
    office.approve(driver.object, 'anybody');
    await wait();
    expect(driver.object.status.message).toMatch(/Approvals that admission has not checked do not count$/);

    world.store.create(kinds.validatingAdmissionPolicyBinding, { metadata: { name: 'towpath-signatures' } });
    await world.resync();
    expect(driver.shareOf('v2')).toBe(0);
  });

  it('for another release of the same name', async () => {
    const { office, driver, wait } = await awaitingApproval();
    const { apiVersion, kind } = driver.object;
    office.approve(driver.object, 'first', ['sre'], {
      release: { apiVersion, kind, name: 'web', uid: 'deleted' },
    });
    await wait();
    expect(driver.shareOf('v2')).toBe(0);
  });

  it('a second time, where the same revisions give the same version', async () => {
    const { world, office, driver, wait, release, promote } = await deployed(APIS[2]!);
    office.decree('one', { approvals: [{ count: 1, groups: ['sre'] }] });
    const approved = async (image: string) => {
      expect(await release(image)).toBe(0);
      office.approve(driver.object, 'first');
      await wait();
      expect(await promote(image)).toBe(100);
    };
    for (let round = 0; round < 12; round++) await approved(`v${2 + (round % 3)}`);
    expect(office.historyOf(driver.object).versions).toHaveLength(10);
    expect(world.store.all(towpathKinds.approval)).toHaveLength(10);
  });
});
