import type { RequestOptions } from 'node:https';
// Not the package's index, which also loads its WebSocket and tar code.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Endpoint } from './transport.ts';

export interface KubeconfigEndpoint extends Endpoint {
  context: { name: string; cluster: string; namespace?: string };
}

/** Several files are merged as kubectl merges them: the first to define a name wins. */
export function kubeconfigEndpoint(files: string | string[], context?: string): KubeconfigEndpoint {
  const paths = [files].flat();
  let loaded = load(paths, context);
  const { server } = loaded.cluster;
  // Stay with this context even if somebody switches the file's current one.
  const pinned = loaded.config.getCurrentContext();

  return {
    server,
    context: loaded.context,
    async signIn({ refused }) {
      // Loading again picks up a rotated token, and forgets the one that a credential plugin gave.
      if (refused) loaded = load(paths, pinned);
      const { config, cluster } = loaded;
      if (cluster.server !== server)
        throw new Error(`${paths.join(', ')} now names another server, ${cluster.server}`);
      const options: RequestOptions = {};
      await config.applyToHTTPSOptions(options);
      // The library's agent keeps no connection alive, so it is used only to get through a proxy.
      return { ...options, agent: cluster.proxyUrl ? options.agent : undefined };
    },
  };
}

function read(path: string): KubeConfig {
  const config = new KubeConfig();
  try {
    config.loadFromFile(path);
  } catch (cause) {
    // The lines after the first quote the file, which holds credentials.
    const [reason] = (cause as Error).message.split('\n');
    throw new Error(`Cannot read the kubeconfig ${path}: ${reason}`);
  }
  return config;
}

function load(paths: string[], wantedContext: string | undefined) {
  const files = paths.map(read);
  const path = paths.join(', ');
  const config = new KubeConfig();
  config.loadFromOptions({
    clusters: files.flatMap(({ clusters }) => clusters),
    users: files.flatMap(({ users }) => users),
    contexts: files.flatMap(({ contexts }) => contexts),
    currentContext: files.find(({ currentContext }) => currentContext)?.currentContext ?? '',
  });

  const name = wantedContext ?? config.getCurrentContext();
  const context = config.getContextObject(name);
  if (!context) {
    const known = config.contexts.map((entry) => entry.name).join(', ') || 'none';
    const wanted = name ? `context "${name}"` : 'current context';
    throw new Error(`The kubeconfig ${path} has no ${wanted}. Its contexts: ${known}`);
  }
  config.setCurrentContext(name);

  const cluster = config.getCurrentCluster();
  if (!cluster || !URL.canParse(cluster.server)) {
    throw new Error(`Context "${name}" in the kubeconfig ${path} names no cluster with a server URL`);
  }
  // kubectl accepts plain HTTP, as `kubectl proxy` serves; the library does only with this flag.
  if (cluster.server.startsWith('http:')) Object.assign(cluster, { skipTLSVerify: true });
  return { config, cluster, context };
}
