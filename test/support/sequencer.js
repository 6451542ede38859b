import Sequencer from '@jest/test-sequencer';

const among = (tests, folders) => tests.filter(({ path }) => folders.test(path));

/**
 * Jest goes by size, and the longest tests are in some of the smallest files. The chaos run has short deadlines, so
 * it goes first, beside tests that start no control plane.
 */
export default class extends Sequencer {
  sort(tests) {
    const bySize = super.sort(tests);
    const first = among(bySize, /\/test\/(chaos|simulation)\//).toReversed();
    const last = among(bySize, /\/test\/e2e\//).toReversed();
    return [...first, ...bySize.filter((test) => ![...first, ...last].includes(test)), ...last];
  }
}
