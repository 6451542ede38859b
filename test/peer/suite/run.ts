import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { parse, stringify } from 'yaml';
import type { LocalCluster } from '../../../infra/local/cluster/index.ts';
import { spawnTethered } from '../../../infra/local/cluster/tether.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { pathOf } from '../argo.ts';
import type { Case } from './cases.ts';

export const suiteDirectory = () => join(pathOf('ARGO_CHECKOUT'), 'test/e2e');

/** Runs one case in a namespace of its own, and says whether it passed. A skipped case has not. */
export async function runCase(cluster: LocalCluster, one: Case, log: string, env: Record<string, string>) {
  const { entry, method, namespace = `case-${randomBytes(4).toString('hex')}` } = one;
  if (!one.namespace) await cluster.kube.create(kinds.namespace, { metadata: { name: namespace } });

  const home = dirname(cluster.kubeconfig);
  const kubeconfig = parse(await readFile(cluster.kubeconfig, 'utf8'));
  kubeconfig.contexts[0].context.namespace = namespace;
  await writeFile(join(home, namespace), stringify(kubeconfig));

  const output = openSync(log, 'w');
  const args = ['-test.v', '-test.timeout=10m', `-test.run=^${entry}$`, `-testify.m=^${method}$`];
  const child = spawnTethered(pathOf('ARGO_SUITE'), args, {
    cwd: suiteDirectory(),
    env: {
      ...env,
      HOME: home,
      KUBECONFIG: join(home, namespace),
      E2E_INSTANCE_ID: '',
      E2E_POD_DELAY: String(one.podDelay),
    },
    output,
  });
  closeSync(output);
  const [code] = await once(child, 'exit');
  child.stdin!.destroy();

  if (!one.namespace) await cluster.kube.delete({ kind: kinds.namespace, name: namespace });
  return code === 0 && (await readFile(log, 'utf8')).includes(`--- PASS: ${entry}/${method} `);
}
