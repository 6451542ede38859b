import { writeSync } from 'node:fs';

// Jest loads reporters without transforming them, so this one is JavaScript.
export default class SummaryReporter {
  onRunComplete(_contexts, results) {
    // A file that fails outside any test counts as one failure.
    const failed = results.numFailedTests + results.numRuntimeErrorTestSuites;
    const skipped = results.numPendingTests + results.numTodoTests;
    const line = `${results.numPassedTests} passed, ${failed} failed${skipped ? `, ${skipped} skipped` : ''}`;
    // Jest prints its own summary after every reporter.
    process.once('exit', () => writeSync(process.stdout.fd, `${line}\n`));
  }
}
