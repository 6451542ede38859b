import { EventEmitter } from 'node:events';
import { createWriteStream, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse, stringify } from 'yaml';
import type { PodScript } from '../../../infra/local/cluster/behaviour.ts';
import type { RunnerEvents } from '../../../infra/local/events.ts';
import { formatLog } from '../../../infra/local/log-format.ts';
import { startSandbox } from '../../../infra/local/sandbox.ts';
import { GLOBAL_BLOCKS_NAMESPACE } from '../../../shared/api/shipper/rollout-block.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { serve } from '../../support/http-server.ts';

export const MEMBER = 'east';

export type Fleet = Awaited<ReturnType<typeof startFleet>>;

/** Some cases expect to see a step under way, which instant pods would not allow. One asks for a tag that is not published. */
const likeRealContainers: PodScript = ({ spec }) => ({
  'start-seconds': 2,
  pullable: !spec.containers.some(({ image }) => image.endsWith(':broken')),
});

/** A management cluster with Towpath at its defaults, one member, and a repository of the suite's charts. */
export async function startFleet(charts: string, log: string) {
  const files = new Map(readdirSync(charts).map((name) => [`/${name}`, readFileSync(join(charts, name))]));
  const events: RunnerEvents = new EventEmitter();
  const file = createWriteStream(log);
  events.on('log', (line) => file.write(`${formatLog(line)}\n`));
  const sandbox = await startSandbox({
    events,
    controllers: ['release'],
    members: [MEMBER],
    cluster: { podScript: likeRealContainers },
    outbound: { allow: ['127.0.0.1'] },
  });
  await sandbox.kube.create(kinds.namespace, { metadata: { name: GLOBAL_BLOCKS_NAMESPACE } });
  const server = await serve(({ url = '' }, response) =>
    response.writeHead(files.has(url) ? 200 : 404).end(files.get(url)),
  );
  return {
    kubeconfig: withMember(sandbox.kubeconfig, sandbox.members[MEMBER].kubeconfig),
    repository: server.url,
    stop: () => Promise.all([sandbox.stop(), server.stop()]),
  };
}

/** The suite takes one kubeconfig, in which a context has the member's name. */
function withMember(management: string, member: string): string {
  const [both, other] = [management, member].map((path) => parse(readFileSync(path, 'utf8')));
  both.clusters.push({ ...other.clusters[0], name: MEMBER });
  both.users.push({ ...other.users[0], name: MEMBER });
  both.contexts.push({ name: MEMBER, context: { cluster: MEMBER, user: MEMBER } });
  const path = join(dirname(management), 'with-member');
  writeFileSync(path, stringify(both), { mode: 0o600 });
  return path;
}
