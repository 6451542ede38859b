import Sequencer from '@jest/test-sequencer';

/**
 * The chaos run has short deadlines, so it goes first, beside tests that start no control plane. The end-to-end tests
 * follow, the longest first. The empty name stands for every other test.
 */
const ORDER = [
  '/test/chaos/',
  '/test/simulation/',
  '',
  '/test/e2e/rollouts/',
  '/test/traffic/traffic',
  '/test/e2e/routers/',
  '/test/e2e/release',
  '/test/e2e/runtime',
  '/test/e2e/batch',
  '/test/e2e/isbservice',
  '/test/e2e/',
];

function placeOf({ path }) {
  const place = ORDER.findIndex((name) => name && path.includes(name));
  return place < 0 ? ORDER.indexOf('') : place;
}

export default class extends Sequencer {
  sort(tests) {
    return super.sort(tests).toSorted((a, b) => placeOf(a) - placeOf(b));
  }
}
