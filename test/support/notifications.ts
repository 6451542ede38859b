import { stringify } from 'yaml';
import { NOTIFICATION_CONFIG_MAP, NOTIFICATION_SECRET } from '../../shared/api/argo/notifications.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { kinds } from '../../shared/kube/kinds.ts';

/** A ConfigMap's data, with each value that is not text written as YAML. */
export const setupData = (keys: Record<string, unknown>): Record<string, string> =>
  Object.fromEntries(
    Object.entries(keys).map(([key, value]) => [key, typeof value === 'string' ? value : stringify(value)]),
  );

export async function installSetup(
  kube: Kube,
  keys: Record<string, unknown>,
  { namespace = 'argo-rollouts', secrets = {} } = {},
) {
  if (!(await kube.get({ kind: kinds.namespace, name: namespace })))
    await kube.create(kinds.namespace, { metadata: { name: namespace } });
  await kube.create(kinds.secret, {
    metadata: { namespace, name: NOTIFICATION_SECRET },
    stringData: secrets,
  });
  await kube.create(kinds.configMap, {
    metadata: { namespace, name: NOTIFICATION_CONFIG_MAP },
    data: setupData(keys),
  });
}

/** From `{ 'on-rollout-aborted.slack': 'ops' }`. */
export const subscribing = (wanted: Record<string, string>) =>
  Object.fromEntries(
    Object.entries(wanted).map(([what, who]) => [`notifications.argoproj.io/subscribe.${what}`, who]),
  );
