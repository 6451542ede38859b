import Sequencer from '@jest/test-sequencer';

const isLong = ({ path }) => /\/test\/(chaos|e2e|simulation)\//.test(path);

/** With no timings from an earlier run, Jest goes by size, and the longest tests are in some of the smallest files. */
export default class extends Sequencer {
  sort(tests) {
    const sorted = super.sort(tests);
    return [...sorted.filter(isLong).toReversed(), ...sorted.filter((test) => !isLong(test))];
  }
}
