import { once } from 'node:events';
import { closeSync, existsSync, openSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { networkInterfaces, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { loadAll } from 'js-yaml';
import { spawnTethered } from '../../../infra/local/cluster/tether.ts';
import { numaflowKinds } from '../../../shared/api/numaplane/kinds.ts';
import { numaflowLabels } from '../../../shared/api/numaplane/names.ts';
import type { Kube } from '../../../shared/kube/api.ts';
import { namespacedKind } from '../../../shared/kube/kinds.ts';
import type { NewObject } from '../../../shared/kube/object.ts';
import { crdWithStatus, startNumaflow } from '../../support/numaflow/index.ts';
import { hasBacklog, moveMessages } from '../../support/numaflow/messages.ts';
import type { Harness } from '../../support/sandbox.ts';

const SETTINGS = {
  NUMAFLOW_CONTROLLER: "Numaflow's controller, with a mock of its daemon",
  NUMAFLOW_MINIMAL_CRDS: "a folder with Numaflow's minimal CRDs",
  NUMAFLOW_FULL_CRDS: "a folder with Numaflow's full CRDs",
};

function pathOf(setting: keyof typeof SETTINGS): string {
  const path = process.env[setting];
  if (!path || !existsSync(path)) throw new Error(`Set ${setting} to the path of ${SETTINGS[setting]}`);
  return resolve(path);
}

/** The controller does not start without these, and no scenario uses them. */
const UNUSED = [
  namespacedKind('numaflow.numaproj.io/v1alpha1', 'MonoVertex', 'monovertices'),
  namespacedKind('numaflow.numaproj.io/v1alpha1', 'ServingPipeline'),
];

export function crdsIn(setting: keyof typeof SETTINGS): NewObject[] {
  const folder = pathOf(setting);
  const objects = readdirSync(folder)
    .filter((name) => name.endsWith('.yaml'))
    .flatMap((name) => loadAll(readFileSync(join(folder, name), 'utf8')) as NewObject[]);
  const used = Object.values(numaflowKinds).map(({ plural, group }) => {
    const crd = objects.find((object) => object?.metadata?.name === `${plural}.${group}`);
    if (!crd) throw new Error(`${folder} has no CRD for ${plural}.${group}. Check ${setting}`);
    return crd;
  });
  return [...used, ...UNUSED.map(crdWithStatus)];
}

/** Answers `GET /<namespace>/<pipeline>` with the number of its buffers that hold data. */
async function servePending(kube: Kube) {
  const server = createServer(({ url = '' }, response) => {
    const [, namespace, pipeline] = url.split('/');
    kube
      .list(numaflowKinds.vertex, { namespace, labelSelector: `${numaflowLabels.pipeline}=${pipeline}` })
      .then(
        (vertices) => response.end(String(vertices.filter(hasBacklog).length)),
        () => response.writeHead(503).end(),
      );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

/** Starts Numaflow's own controller. Of the stand-in, only the model of messages runs beside it. */
export async function startController({ kube, sandbox }: Harness) {
  if (
    Object.values(networkInterfaces())
      .flat()
      .some((each) => !each?.internal)
  )
    throw new Error(
      "Numaflow's controller listens on every interface. Use `npm run check:numaflow`, which isolates it",
    );
  const binary = pathOf('NUMAFLOW_CONTROLLER');
  const server = await servePending(kube);
  const messages = startNumaflow(kube, { rules: moveMessages });
  const log = join(tmpdir(), 'towpath-numaflow.log');
  const output = openSync(log, 'w');
  const env = {
    KUBECONFIG: sandbox.kubeconfig,
    PENDING_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    NUMAFLOW_IMAGE: 'numaflow',
    NUMAFLOW_LEADER_ELECTION_DISABLED: 'true',
  };
  const child = spawnTethered(binary, [], { env, output });
  closeSync(output);
  const exited = once(child, 'exit');
  return {
    async stop() {
      const hasDied = child.exitCode !== null;
      child.kill('SIGTERM');
      await exited;
      child.stdin!.destroy();
      server.close().closeAllConnections();
      await messages.stop();
      if (hasDied) throw new Error(`Numaflow's controller ended early. See ${log}`);
    },
  };
}
