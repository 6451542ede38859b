import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { spawnTethered } from '../../../infra/local/cluster/tether.ts';
import type { Parsed } from '../../../shared/api/parse.ts';
import { type Fleet, MEMBER } from './fleet.ts';

export interface Peer {
  suite: string;
  charts: string;
}

export function peerFrom({ SHIPPER_SUITE: suite, SHIPPER_CHARTS: charts }: NodeJS.ProcessEnv): Parsed<Peer> {
  if (!suite || !existsSync(suite)) {
    return { ok: false, problem: "Set SHIPPER_SUITE to the path of Shipper's compiled end-to-end suite" };
  }
  if (!charts || !existsSync(join(charts, 'index.yaml'))) {
    return { ok: false, problem: "Set SHIPPER_CHARTS to the folder with the suite's charts and index.yaml" };
  }
  return { ok: true, value: { suite: resolve(suite), charts: resolve(charts) } };
}

export async function casesOf({ suite }: Peer, pattern: string): Promise<string[]> {
  const { stdout } = await promisify(execFile)(suite, [`-test.list=${pattern || '.'}`], { env: {} });
  return stdout.split('\n').filter((line) => line.startsWith('Test'));
}

/**
 * Gives the cases that passed. A skipped one has not.
 * They share one process, since the suite begins by deleting the namespaces of any other run.
 */
export async function runCases(
  { suite }: Peer,
  { kubeconfig, repository }: Fleet,
  cases: string[],
  { log, parallel, wait }: { log: string; parallel: number; wait: number },
): Promise<string[]> {
  const args = [
    ['-test.v', '-test.timeout=40m', `-test.parallel=${parallel}`, `-test.run=^(${cases.join('|')})$`],
    ['-e2e', `-kubeconfig=${kubeconfig}`, `-appcluster=${MEMBER}`, '-buildAppClientFromKubeConfig'],
    [`-testcharts=${repository}`, `-progresstimeout=${wait}s`],
  ].flat();
  const output = openSync(log, 'w');
  const child = spawnTethered(suite, args, { env: { HOME: dirname(kubeconfig) }, output });
  closeSync(output);
  await once(child, 'exit');
  child.stdin!.destroy();
  const text = readFileSync(log, 'utf8');
  return cases.filter((name) => text.includes(`--- PASS: ${name} `));
}
