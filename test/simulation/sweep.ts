import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** What `npm run simulate` prints. It runs in a process of its own, since jest's sandbox slows it down. */
export async function sweep(subject: string, histories: number): Promise<string> {
  const run = promisify(execFile)('npm', [
    'run',
    '-s',
    'simulate',
    '--',
    `--subject=${subject}`,
    `--histories=${histories}`,
  ]);
  return (await run.catch((error) => ({ stdout: error.stdout + error.stderr }))).stdout;
}

export const keptPromises = (histories: number) =>
  new RegExp(`^${histories} histories and \\d+ writes kept every promise`);
