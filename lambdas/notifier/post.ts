import { createHash } from 'node:crypto';
import { checkedAddresses } from '../../shared/http/addresses.ts';
import { send } from '../../shared/http/client.ts';
import { routeTo } from '../../shared/http/route.ts';
import type { Client } from '../../shared/kube/api.ts';
import { portOf } from '../../shared/kube/proxy.ts';
import { type Post, Undeliverable } from '../../shared/notify/services/service.ts';
import type { Settings } from '../../shared/plan/settings.ts';
import type { Notes } from '../../shared/runtime/notes.ts';

interface PostPorts {
  kube: Pick<Client, 'get' | 'proxy'>;
  settings: Settings;
  signal: AbortSignal;
  /** Opens the row of this name. */
  notes(id: string): Notes<object>;
}

/** What one service of one setup can reach. */
export function postFor(ports: PostPorts, from: string, service: string): Post {
  const { kube, settings, signal } = ports;
  const row = (name: string) =>
    ports.notes(
      `thread/${createHash('sha256')
        .update(JSON.stringify([from, service, name]))
        .digest('hex')}`,
    );
  return {
    signal,
    now: () => new Date(),
    send: (request) => send(request, ports),
    recall: async (name) => (await row(name).read()).get('first'),
    remember: (name, value) => row(name).write(new Map([['first', value]])),
    async resolve(host, port) {
      const route = await routeTo(new URL(`http://${host}:${port}`), kube, settings);
      if (route.via === 'proxy')
        throw new Undeliverable(
          `${host} is a Service, and the service proxy carries only HTTP. Map http://${host}:${port} in outbound.overrides`,
        );
      const [found] = await checkedAddresses(route.url, {
        allowLoopback: settings.cluster.signIn === 'kubeconfig',
      });
      return { address: found?.address ?? '', port: Number(portOf(route.url)) };
    },
  };
}
