import { argoKinds } from '../api/argo/kinds.ts';
import { argoAnnotations } from '../api/argo/names.ts';
import { rolloutSchema } from '../api/argo/rollout.ts';
import { parseObject } from '../api/parse.ts';
import { kinds } from '../kube/kinds.ts';
import type { KubeObject } from '../kube/object.ts';
import { heldKinds, holdingId, holdingsNamedBy, holdingsOn } from '../traffic/holdings.ts';
import { argoLeaseAccess } from './argo-lease.ts';
import type { Access, ControllerEntry } from './entry.ts';
import { itself, type WakeRule, type Watch } from './watch.ts';

const holders: WakeRule = (metadata, kind) =>
  holdingsOn(kind, metadata).map(({ rollout: name }) => ({
    kind: argoKinds.rollout,
    namespace: metadata.namespace,
    name,
  }));

function fingerprint(object: KubeObject): unknown {
  const parsed = parseObject(rolloutSchema, object);
  if (!parsed.ok) return [];
  const { conditions = [], blueGreen, canary } = parsed.value.status ?? {};
  const isInvalid = conditions.some(({ type }) => type === 'InvalidSpec');
  // These go once a change of strategy has been found valid, which is when its Services are to be released.
  const inUse = [blueGreen?.activeSelector, canary?.weights].map(Boolean);
  return [holdingsNamedBy(parsed.value).map(holdingId), isInvalid, inUse];
}

/**
 * Its key is the Rollout, which may be gone, and not the object to release. So an edit or a deletion wakes it
 * with no need to remember what the Rollout used to name.
 */
export const service: ControllerEntry = {
  name: 'service',
  onByDefault: true,
  concurrency: 10,
  roots: [argoKinds.rollout],
  watches: [
    { kind: argoKinds.rollout, wakes: [itself], fingerprint },
    ...heldKinds.map((kind): Watch => ({
      kind,
      wakes: [holders],
      marks: kind === kinds.service ? [{ annotation: argoAnnotations.managedBy }] : undefined,
      metadataOnly: true,
      fingerprint: ({ metadata }) => holdingsOn(kind, metadata).map(holdingId),
    })),
  ],
  access: [
    { kind: argoKinds.rollout, verbs: ['get', 'list'], why: 'see what is still named' },
    ...heldKinds.map((kind): Access => ({
      kind,
      verbs: ['list', 'get', 'patch'],
      why: 'release what no Rollout names',
    })),
    { kind: kinds.endpointSlice, verbs: ['list'], why: 'reset an ALB action only to a Service with pods' },
    argoLeaseAccess,
    { kind: kinds.event, verbs: ['create'], why: 'report what was released' },
  ],
};
