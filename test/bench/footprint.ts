import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { BUNDLES } from '../../infra/bundles.ts';
import { findPrograms } from '../../infra/local/programs.ts';
import { SETTINGS_VARIABLE } from '../../shared/plan/settings.ts';
import { medians, repeat } from './statistics.ts';

const LOADS = 15;
const settings = {
  cluster: { signIn: 'eks', name: 'unused' },
  scope: {},
  table: 'unused',
  queues: { rollout: 'unused' },
};

/** Megabytes, from a process's status. Its `maxRSS` would count the parent that it was forked from. */
const peakIn = (status: string) => Number(/VmHWM:\s*(\d+)/.exec(status)![1]) / 1024;

/** The life of a process that loads the rollout bundle, and of one that loads nothing. */
export async function bundleLoad() {
  const { node } = await findPrograms(['node']);
  async function load(...modules: string[]) {
    const script = `for (const path of process.argv.slice(1)) await import(path);
      console.log(process.getBuiltinModule('fs').readFileSync('/proc/self/status', 'utf8'))`;
    const start = performance.now();
    const { stdout } = await promisify(execFile)(node, ['--input-type=module', '-e', script, ...modules], {
      env: { [SETTINGS_VARIABLE]: JSON.stringify(settings), AWS_EC2_METADATA_DISABLED: 'true' },
    });
    return { ms: performance.now() - start, megabytes: peakIn(stdout) };
  }
  const pairs = await repeat(LOADS, async () => [
    await load(),
    await load(join(BUNDLES, 'rollout/index.mjs')),
  ]);
  return { bare: medians(pairs.map(([bare]) => bare!)), bundle: medians(pairs.map(([, bundle]) => bundle!)) };
}

/** The most that any running process of this function has had resident. */
export async function peakMegabytes(functionName: string): Promise<number> {
  const read = (path: string) => readFile(`/proc/${path}`, 'utf8').catch(() => '');
  const children = (await read(`self/task/${process.pid}/children`)).split(' ').filter(Boolean);
  const peaks = await Promise.all(
    children.map(async (pid) => {
      const variables = (await read(`${pid}/environ`)).split('\0');
      if (!variables.includes(`AWS_LAMBDA_FUNCTION_NAME=${functionName}`)) return [];
      return peakIn(await read(`${pid}/status`));
    }),
  );
  if (peaks.flat().length === 0) throw new Error(`No ${functionName} process is running`);
  return Math.max(...peaks.flat());
}
