import { kusionLabels } from '../api/kusionstack/names.ts';
import { installationName } from '../delivery/names.ts';
import { kinds } from '../kube/kinds.ts';
import type { Scope } from '../plan/settings.ts';
import { accessors } from '../workloads/index.ts';
import { type Manifest, manifest } from './manifest.ts';
import type { WebhookAddress } from './webhook.ts';

/** Follows the secret in the webhook's URL. Stored in clusters: never change it. */
export const HOLD_PATH = '/hold';

/** Room for a cold start, since a write that we do not answer is refused. */
const TIMEOUT_SECONDS = 10;

export const holdingAddress = (address: WebhookAddress): WebhookAddress => ({
  ...address,
  url: address.url + HOLD_PATH,
});

/** It fails closed, so it is asked about nothing but a new template for a workload that a batch Rollout manages. */
export function holdingRegistration(scope: Scope, address: WebhookAddress): Manifest {
  const inNamespaces = { key: 'kubernetes.io/metadata.name', operator: 'In', values: scope.namespaces };
  const webhook = {
    name: 'hold.towpath.dev',
    clientConfig: holdingAddress(address),
    admissionReviewVersions: ['v1'],
    failurePolicy: 'Fail',
    sideEffects: 'None',
    timeoutSeconds: TIMEOUT_SECONDS,
    // A later webhook may change the size or the partition.
    reinvocationPolicy: 'IfNeeded',
    namespaceSelector: scope.namespaces ? { matchExpressions: [inNamespaces] } : {},
    objectSelector: { matchExpressions: [{ key: kusionLabels.workload, operator: 'Exists' }] },
    rules: accessors.map(({ kind: { group, version, plural } }) => ({
      apiGroups: [group],
      apiVersions: [version],
      resources: [plural],
      operations: ['UPDATE'],
    })),
    matchConditions: [
      { name: 'new-template', expression: 'object.?spec.?template != oldObject.?spec.?template' },
    ],
  };
  return manifest(
    kinds.mutatingWebhookConfiguration,
    { name: installationName(scope) },
    { webhooks: [webhook] },
  );
}
