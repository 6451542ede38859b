import { execFile } from 'node:child_process';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import type { Harness } from '../support/sandbox.ts';
import { pathOf } from './argo.ts';

/** Runs `kubectl argo rollouts <line>` and returns its output. A failure throws with what it printed. */
export async function plugin({ sandbox, namespace }: Harness, line: string): Promise<string> {
  const env = { KUBECONFIG: sandbox.kubeconfig, HOME: dirname(sandbox.kubeconfig) };
  const args = [...line.split(' '), '--namespace', namespace];
  return (await promisify(execFile)(pathOf('ARGO_PLUGIN'), args, { env, timeout: 120_000 })).stdout;
}
