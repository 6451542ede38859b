import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { chooseControllers } from '../../shared/install/controllers.ts';
import { failingOpen, type WebhookAddress, webhookRegistration } from '../../shared/install/webhook.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { connect } from '../../shared/kube/connect.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { refTo } from '../../shared/kube/object.ts';
import type { Kubeconfig } from './environment.ts';
import type { RunnerEvents } from './events.ts';
import { startFunctionUrl } from './function-url.ts';
import type { Pool } from './pool.ts';
import type { StackOptions } from './synthesize.ts';

const PROBE = 'towpath-probe';
const PROBE_SECONDS = 20;

export interface LocalWebhookOptions extends Pick<StackOptions, 'controllers' | 'scope'> {
  pool: Pool;
  secret: string;
  /** With the right to register a webhook. */
  kubeconfig: Kubeconfig;
  events: RunnerEvents;
  signal?: AbortSignal;
}

/** Serves the webhook on loopback and registers it. Resolves once the API server has called it. */
export async function startWebhook(options: LocalWebhookOptions, undo: (() => unknown)[]): Promise<void> {
  const { pool, secret, controllers, scope = {}, events, signal } = options;
  let isCalled = false;
  const server = await startFunctionUrl((event) => pool.invoke(event).finally(() => (isCalled = true)));
  undo.push(() => server.stop());
  const kube = await connect({ signIn: 'kubeconfig', ...options.kubeconfig });
  undo.push(() => kube.close());

  const address = { url: server.url + secret, caBundle: Buffer.from(server.ca).toString('base64') };
  const { kind, object } = webhookRegistration(chooseControllers(controllers), scope, address);
  // The same run replaces what a killed one left. Another run, or a deployed stack, has another name.
  const run = createHash('sha256').update(JSON.stringify([controllers, scope]));
  const metadata = { ...object.metadata, name: `towpath-local-${run.digest('hex').slice(0, 8)}` };
  const ref = refTo(kind, { metadata });
  await kube.delete(ref);
  undo.push(() =>
    kube.delete(ref).catch((error: Error) => {
      const fields = { name: ref.name, cause: error.message };
      const line = { level: 'WARN', message: `delete this ${kind.kind} yourself`, fields };
      events.emit('log', { function: 'webhook', time: new Date(), ...line });
    }),
  );
  await kube.create(kind, { metadata, webhooks: [...(object.webhooks as object[]), probeOf(address)] });

  if (await probe(kube, () => isCalled, signal)) return;
  throw new Error(
    `The API server did not call the webhook at ${server.url} within ${PROBE_SECONDS} s. ` +
      "Only an API server on this machine's loopback interface can: for any other, use --intake watch",
  );
}

/** A registration takes a moment to apply, and fails open if it cannot be reached. This one can be tried out. */
const probeOf = (address: WebhookAddress) => ({
  name: 'probe.towpath.dev',
  ...failingOpen(address),
  rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['namespaces'], operations: ['CREATE'] }],
  matchConditions: [{ name: 'is-the-probe', expression: `request.name == '${PROBE}'` }],
});

async function probe(kube: Kube, isCalled: () => boolean, signal?: AbortSignal): Promise<boolean> {
  const deadline = Date.now() + PROBE_SECONDS * 1000;
  while (!isCalled() && Date.now() < deadline) {
    await kube.dryRunCreate(kinds.namespace, { metadata: { name: PROBE } });
    await sleep(100, undefined, { signal });
  }
  return isCalled();
}
