import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { START_TIMEOUT_MS } from '../support/sandbox.ts';

it(
  'plays the demo to its end, where the cluster bears out every claim',
  async () => {
    const { stdout } = await promisify(execFile)('npm', ['start', '-s']);

    const [, verdicts] = stdout.split('What the cluster shows');
    expect(verdicts).toMatch(/^ +yes +the releases lost none of \d+ requests$/m);
    expect(verdicts).not.toMatch(/^ +NO /m);
  },
  START_TIMEOUT_MS,
);
