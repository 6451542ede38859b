import { standBack } from '../../shared/delivery/rival.ts';
import { argoAnnotations, argoLabels } from '../../shared/api/argo/names.ts';
import type { Rollout } from '../../shared/api/argo/rollout.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { lookup } from '../../shared/kube/object-set.ts';
import type { Kind, KubeObject } from '../../shared/kube/object.ts';
import type { Plan, Write } from '../../shared/plan/controller.ts';
import { eventAbout, patch } from '../../shared/plan/writes.ts';
import { type Holding, holdingId, holdingsOn } from '../../shared/traffic/holdings.ts';
import type { Ingress } from '../../shared/traffic/routers/ingress.ts';
import { releaseDestinationRule } from '../../shared/traffic/routers/istio/destination-rule.ts';
import { istioKinds } from '../../shared/traffic/routers/istio/objects.ts';
import { releaseActions } from './alb.ts';
import type { Leftovers, Snapshot } from './observe.ts';

/** For what no watch of ours reports: a generation being observed, or an endpoint turning ready. */
const RECHECK_MS = 5000;

export function plan(snapshot: Snapshot, now: Date): Plan {
  if (snapshot.state === 'nothing-to-release') return { writes: [] };
  if (snapshot.state === 'contested') return standBack(snapshot.rival);
  const { key, rollout, holdings, named, serving } = snapshot;
  const soon = new Date(now.getTime() + RECHECK_MS);

  // A mistyped name must not unpin the real Service. What another Rollout asks for goes all the same, or two
  // that swap Services would each stay invalid, waiting for the other.
  const doubt = rollout && doubtAbout(rollout);
  const free = doubt ? holdings.filter((holding) => named.includes(holdingId(holding))) : holdings;
  const ingresses = heldObjects(snapshot, free, kinds.ingress).map(({ object, keys }) =>
    releaseActions(object as Ingress, { rollout: key.name, keys, serving }),
  );
  const writes = [
    ...ingresses.flatMap((each) => each.writes),
    ...heldObjects(snapshot, free, istioKinds.destinationRule).flatMap(({ object }) =>
      releaseDestinationRule(object),
    ),
    ...heldObjects(snapshot, free, kinds.service).flatMap(({ object }) => releaseService(object, key.name)),
  ];

  const waitingFor = ingresses.find((each) => each.waitingFor)?.waitingFor;
  if (waitingFor) return { writes, waitingFor, wakeAt: soon };
  if (free.length === holdings.length) return { writes };
  const wakeAt = doubt === 'unobserved' ? soon : undefined;
  return { writes, waitingFor: `the spec of Rollout ${key.name} to be found valid`, wakeAt };
}

function doubtAbout({ metadata, status }: Rollout): 'unobserved' | 'invalid' | undefined {
  if (status?.observedGeneration !== String(metadata.generation)) return 'unobserved';
  return status.conditions?.some(({ type }) => type === 'InvalidSpec') ? 'invalid' : undefined;
}

/** Goes by the objects that will be patched, which may have changed hands since they were listed. */
function heldObjects({ key, objects }: Leftovers, free: Holding[], kind: Kind) {
  const ids = free.map(holdingId);
  const names = new Set(free.filter((holding) => holding.kind.kind === kind.kind).map(({ name }) => name));
  return [...names].flatMap((name) => {
    const object = lookup(objects, { kind, namespace: key.namespace, name });
    const held = (object ? holdingsOn(kind, object.metadata) : []).filter(
      (holding) => holding.rollout === key.name && ids.includes(holdingId(holding)),
    );
    return object && held.length > 0 ? [{ object, keys: held.flatMap((holding) => holding.key ?? []) }] : [];
  });
}

function releaseService(service: KubeObject, rollout: string): Write[] {
  const changes = {
    metadata: { annotations: { [argoAnnotations.managedBy]: null } },
    spec: { selector: { [argoLabels.podHash]: null } },
  };
  const message = `Rollout ${rollout} no longer names this Service, so it selects pods of every version`;
  const events = [eventAbout(kinds.service, service, { reason: 'Released', message })];
  return patch(kinds.service, service, changes, {
    reason: `release Service ${service.metadata.name}`,
    events,
  });
}
