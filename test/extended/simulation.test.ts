import { keptPromises, sweep } from '../simulation/sweep.ts';

it('keeps every promise through 1,000 random histories of a Rollout', async () => {
  expect(await sweep('rollout', 1000)).toMatch(keptPromises(1000));
}, 1_200_000);
