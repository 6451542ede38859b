import { kinds } from '../kube/kinds.ts';
import { istioKinds } from '../traffic/routers/istio/objects.ts';
import type { Access } from './entry.ts';

/** The kinds that routers read and write, one entry each. */
export const routerAccess: Access[] = [
  { kind: kinds.ingress, verbs: ['get', 'create', 'patch'], why: 'weight ALB actions; keep NGINX canaries' },
  { kind: istioKinds.virtualService, verbs: ['get', 'patch'], why: 'weight Istio routes' },
  { kind: istioKinds.destinationRule, verbs: ['get', 'patch'], why: 'point Istio subsets at versions' },
];
