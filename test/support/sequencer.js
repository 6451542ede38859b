import sequencer from '@jest/test-sequencer';

const isLong = ({ path }) => /\/test\/(chaos|e2e|simulation)\//.test(path);

/** With no timings from an earlier run, Jest goes by size, and the longest tests are in some of the smallest files. */
export default class extends sequencer.default {
  sort(tests) {
    const sorted = super.sort(tests).toReversed();
    return [...sorted.filter(isLong), ...sorted.filter((test) => !isLong(test)).toReversed()];
  }
}
