import fc from 'fast-check';
import { sometimes, type Subject } from '../explore.ts';
import { demand } from '../model/world.ts';
import { type Api, APIS, deployed } from './drivers.ts';
import type { Draft, Office } from './office.ts';
import { PolicyReferee } from './referee.ts';

const { constantFrom, oneof, record } = fc;

/** The model's clock starts at 12:00. */
const rules = oneof(
  record({ freeze: record({ seconds: constantFrom(30, 900, undefined) }) }),
  record({
    windows: constantFrom(['12:00', '12:03'], ['12:10', '12:20']).map(([from, to]) => [
      { from, to, timeZone: 'UTC' },
    ]),
  }),
  { arbitrary: record({ maxConcurrent: constantFrom(1, 1, 2) }), weight: 3 },
  {
    arbitrary: record({
      approvals: record({ count: constantFrom(1, 2), beyondPercent: constantFrom(0, 50) }).map((rule) => [
        { ...rule, groups: ['sre'] },
      ]),
    }),
    weight: 2,
  },
  record({ frezee: constantFrom({}) }),
);

export const decrees = (teams: (string | undefined)[]) =>
  record({
    policy: constantFrom('one', 'two', 'all'),
    spec: oneof(
      {
        arbitrary: fc
          .tuple(rules, sometimes(rules), constantFrom(...teams))
          .map(([a, b, team]): Draft => ({ ...a, ...b, selector: team && { matchLabels: { team } } })),
        weight: 4,
      },
      constantFrom(undefined),
    ),
  });

export const signers = constantFrom(['first', 'sre'], ['second', 'sre'], ['outsider', 'developers']);

/** Deletes the policies that only a person could end. Windows, timed freezes, caps and approvals stay. */
export function liftWhatNeverEnds(office: Office): void {
  for (const { metadata, spec } of office.policies)
    if (spec.frezee || (spec.freeze && !spec.freeze.until) || spec.windows?.[0].to === '12:03')
      office.decree(metadata.name);
}

export function checkEnd(office: Office, objects: any[]): void {
  demand(office.queued.length === 0, 'Every place is given up', () => office.queued.join());
  for (const object of objects) {
    const { versions, hold, isQueued } = office.historyOf(object);
    const hasEnded = versions
      .at(-1)
      .transitions.some(({ what }) => what === 'promoted' || what === 'restored');
    demand(hasEnded && !hold && !isQueued, 'The history tells of the end', () =>
      JSON.stringify(office.historyOf(object)),
    );
  }
}

/** One release of an API, under policies that come and go. */
const subjectFor = (api: Api): Subject => ({
  name: `${api.name}-policies`,
  hasPolicies: true,
  install: (world) => api.install(world),
  setups: fc.array(decrees([undefined]), { maxLength: 2 }),
  actions: oneof(
    decrees([undefined]),
    record({ approve: signers }),
    constantFrom('promote', 'promote', 'override', 'apply'),
  ),
  async begin(world, first) {
    const { office, driver } = await deployed(api, world);
    const referee = new PolicyReferee(office);
    const asked = new Map<string, number>();
    const apply = () => {
      const image = `v${asked.size + 2}`;
      asked.set(image, world.clock.now);
      driver.apply(image);
    };
    let before: number[] = [];
    const shares = () => [...asked.keys()].map((image) => driver.shareOf(image));
    // The version that has last been released in full is the stable one, and going back to it is free.
    const whole = new Set<string>();
    world.monitors.push({
      writing: () => void (before = shares()),
      wrote(write) {
        for (const [index, [image, since]] of [...asked].entries()) {
          const share = driver.shareOf(image);
          if (share > before[index]! && !whole.has(image))
            referee.check(driver.object, share, since, `"${write.reason}" took ${image} to ${share}%`);
          if (share === 100) whole.add(image);
        }
      },
    });
    for (const { policy, spec } of first) office.decree(policy, spec);
    await world.run(3);
    apply();
    return {
      act(action) {
        if (action === 'promote') driver.promote();
        else if (action === 'override') office.override(driver.object);
        else if (action === 'apply') apply();
        else if (action.approve) office.approve(driver.object, action.approve[0], [action.approve[1]]);
        else office.decree(action.policy, action.spec);
      },
      async finish() {
        liftWhatNeverEnds(office);
        const image = [...asked.keys()].at(-1)!;
        for (let round = 0; round < 6; round++) {
          const { hold } = office.historyOf(driver.object);
          if (hold?.kind === 'AwaitingApproval')
            for (const name of ['first', 'second']) office.approve(driver.object, name);
          driver.promote();
          await world.run(
            100 + (hold?.until ? Math.max(Date.parse(hold.until) - world.clock.now, 0) / 1000 : 0),
          );
        }
        await world.comeToRest();
        demand(driver.shareOf(image) === 100, 'Every Hold ends', () =>
          JSON.stringify(office.historyOf(driver.object)),
        );
        checkEnd(office, [driver.object]);
      },
    };
  },
});

export const policySubjects = APIS.map(subjectFor);
