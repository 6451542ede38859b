import type { ControllerEntry } from '../catalog/entry.ts';
import { isOfRoots, type Source, sourcesFor } from '../catalog/intake.ts';
import type { MetadataMark } from '../catalog/watch.ts';
import { installationName } from '../delivery/names.ts';
import { kinds } from '../kube/kinds.ts';
import { apiVersionOf, versionsOf } from '../kube/object.ts';
import type { Scope } from '../plan/settings.ts';
import { ownerLabel } from './crds.ts';
import type { Manifest } from './manifest.ts';

/** The longest that a write waits for us. The function carries on after it, so a cold start loses no key. */
const TIMEOUT_SECONDS = 2;

export interface WebhookAddress {
  /** With the secret path, so it belongs in no log or output. */
  url: string;
  /** Base64 of PEM. Absent means the API server's system roots, which a function URL needs. */
  caBundle?: string;
}

/** What every webhook of ours has: whatever becomes of the call, the write goes on. */
export const failingOpen = (clientConfig: WebhookAddress) => ({
  clientConfig,
  admissionReviewVersions: ['v1'],
  failurePolicy: 'Ignore',
  sideEffects: 'NoneOnDryRun',
  timeoutSeconds: TIMEOUT_SECONDS,
});

/** Has the API server tell the webhook of each write that these controllers watch for, and of few others. */
export function webhookRegistration(
  entries: readonly ControllerEntry[],
  scope: Scope,
  address: WebhookAddress,
): Manifest {
  const kind = kinds.validatingWebhookConfiguration;
  const sources = sourcesFor(entries, {});
  const values = [...new Set(sourcesFor(entries, scope).flatMap(({ namespace }) => namespace ?? []))];
  const inNamespaces = { key: 'kubernetes.io/metadata.name', operator: 'In', values };
  const webhook = {
    name: 'intake.towpath.dev',
    ...failingOpen(address),
    matchPolicy: 'Equivalent',
    namespaceSelector: scope.namespaces ? { matchExpressions: [inNamespaces] } : {},
    rules: sources.map(ruleFor),
    matchConditions: [
      { name: 'not-a-dry-run', expression: '!has(request.dryRun) || !request.dryRun' },
      ...sources.flatMap(conditionsFor),
    ],
  };
  const metadata = { name: installationName(scope), labels: { [ownerLabel.key]: ownerLabel.value } };
  return { kind, object: { apiVersion: apiVersionOf(kind), kind: kind.kind, metadata, webhooks: [webhook] } };
}

function ruleFor({ kind, interests }: Source) {
  const { group, plural } = kind;
  const resources = [plural];
  if (interests.some(({ metadataOnly }) => !metadataOnly)) resources.push(`${plural}/status`);
  // A Scale has no owner or labels, so only a root's says whom to wake. A child's shows in its status soon after.
  if (interests.some(isOfRoots)) resources.push(`${plural}/scale`);
  return {
    apiGroups: [group],
    apiVersions: versionsOf(kind),
    resources,
    operations: ['CREATE', 'UPDATE', 'DELETE'],
  };
}

/** The old object counts too: a root must hear that a child has gone, or has lost its mark. */
function conditionsFor({ kind: { group, version, plural }, interests }: Source) {
  if (interests.some(({ marks }) => !marks)) return [];
  const tests = new Set(interests.flatMap(({ marks = [] }) => marks.map(testFor)));
  const isOtherKind = `request.resource.resource != '${plural}' || request.resource.group != '${group}'`;
  return [
    {
      name: [plural, version, group].filter(Boolean).join('.'),
      expression: `${isOtherKind} || [object, oldObject].exists(o, o != null && (${[...tests].join(' || ')}))`,
    },
  ];
}

function testFor(mark: MetadataMark): string {
  if ('label' in mark) return `has(o.metadata.labels) && '${mark.label}' in o.metadata.labels`;
  if ('annotation' in mark) {
    return `has(o.metadata.annotations) && '${mark.annotation}' in o.metadata.annotations`;
  }
  const { kind, group } = mark.owner;
  const isOwner = `r.kind == '${kind}' && r.apiVersion.startsWith('${group}/')`;
  return `has(o.metadata.ownerReferences) && o.metadata.ownerReferences.exists(r, ${isOwner})`;
}
