import { APIS, deployed } from '../simulation/policy/drivers.ts';

describe.each(APIS)('under the $name controller', (api) => {
  it('tells the same history whichever write an invocation dies after', async () => {
    async function story(crashAfter?: number) {
      const { world, office, driver, wait, release, promote } = await deployed(api);
      const start = world.writes.length;
      if (crashAfter) world.crashAfterWrite(crashAfter, 1);
      await release('v2');
      await promote('v2');
      await wait();
      const lines = office.storyOf(driver.object).map((line) => line.replace(/: RolloutRun .*/, ''));
      return { lines, writes: world.writes.length - start };
    }
    const { lines, writes } = await story();
    expect(lines.filter((line) => !line.startsWith('paused'))).toEqual([
      'started',
      'advanced: promoted by hand',
      'promoted',
    ]);
    for (let nth = 1; nth <= writes; nth++) expect([nth, (await story(nth)).lines]).toEqual([nth, lines]);
  }, 300_000);
});
