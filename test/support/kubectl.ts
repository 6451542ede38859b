import { execFile } from 'node:child_process';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { findPrograms } from '../../infra/local/programs.ts';

/** Runs the real kubectl and returns its output. A failure throws with what it printed. */
export async function kubectl(kubeconfig: string, args: string[], input = ''): Promise<string> {
  const programs = await findPrograms(['kubectl']);
  const flags = ['--kubeconfig', kubeconfig, '--cache-dir', join(dirname(kubeconfig), 'kubectl-cache')];
  const running = promisify(execFile)(programs.kubectl, [...flags, ...args], { maxBuffer: 64 << 20 });
  // It may exit without reading, and then its own message is the one to report.
  running.child.stdin!.on('error', () => {}).end(input);
  return (await running).stdout;
}
