import { Tally } from './tally.ts';

it('reports shares once they are steady, and not on the way from one weight to the next', () => {
  const tally = new Tally();
  const seen = [0, 0, 7, 20, 21].map((canary) => {
    for (let n = 0; n < 100; n++) tally.count({ status: 200, version: n < canary ? 'v2' : 'v1' });
    return tally.steadyShares;
  });
  expect(seen).toEqual(['', 'v1 100%', 'v1 100%', 'v1 100%', 'v1 80%, v2 20%']);
});
