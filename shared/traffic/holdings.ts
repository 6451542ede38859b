import { argoAnnotations } from '../api/argo/names.ts';
import { managedServices } from '../api/argo/rollout-references.ts';
import type { Rollout } from '../api/argo/rollout.ts';
import { kinds } from '../kube/kinds.ts';
import type { Kind, NewMeta } from '../kube/object.ts';
import { routingOf } from './lanes.ts';
import { claimsOn } from './routers/alb-claims.ts';
import { albIngresses, albKeys } from './routers/alb.ts';
import { istioKinds } from './routers/istio/objects.ts';

/** Something of the user's that a Rollout manages, and that outlives it. */
export interface Holding {
  kind: Kind;
  name: string;
  /** On an Ingress, which Rollouts may share, each annotation is held by itself. */
  key?: string;
}

export const heldKinds = [kinds.ingress, istioKinds.destinationRule, kinds.service];

export const holdingId = ({ kind, name, key = '' }: Holding): string => `${kind.kind}/${name}/${key}`;

/** What an object's annotations say is held, and by which Rollout. */
export function holdingsOn(kind: Kind, metadata: NewMeta): (Holding & { rollout: string })[] {
  const { name, annotations } = metadata;
  if (kind.kind === kinds.ingress.kind) {
    return (claimsOn(metadata) ?? []).map((claim) => ({ kind, name, ...claim }));
  }
  const rollout = annotations?.[argoAnnotations.managedBy];
  return rollout ? [{ kind, name, rollout }] : [];
}

/** What a Rollout's spec entitles it to hold. */
export function holdingsNamedBy(rollout: Rollout): Holding[] {
  const services = managedServices(rollout).map(({ name }) => ({ kind: kinds.service, name }));
  const routing = routingOf(rollout);
  if (!routing) return services;
  const rule = routing.config.istio?.destinationRule;
  return [
    ...services,
    ...(rule ? [{ kind: istioKinds.destinationRule, name: rule.name }] : []),
    ...albIngresses(routing).flatMap((name) =>
      albKeys(routing).map((key) => ({ kind: kinds.ingress, name, key })),
    ),
  ];
}
