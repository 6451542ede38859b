import { kinds } from '../kube/kinds.ts';
import { mappingKind } from '../traffic/routers/ambassador.ts';
import { apisixRouteKind } from '../traffic/routers/apisix.ts';
import { gatewayKinds } from '../traffic/routers/gateway-api/objects.ts';
import { istioKinds } from '../traffic/routers/istio/objects.ts';
import { anyTrafficSplit } from '../traffic/routers/smi.ts';
import { traefikServiceKinds } from '../traffic/routers/traefik.ts';
import type { Access } from './entry.ts';

/** The kinds that routers read and write, one entry each. */
export const routerAccess: Access[] = [
  {
    kind: kinds.ingress,
    verbs: ['get', 'create', 'patch', 'delete'],
    why: 'weight ALB actions; keep NGINX canaries',
  },
  { kind: mappingKind, verbs: ['get', 'create', 'patch', 'delete'], why: 'keep Ambassador canaries' },
  {
    kind: apisixRouteKind,
    verbs: ['get', 'create', 'patch', 'delete'],
    why: 'weight APISIX routes; keep header routes',
  },
  { kind: istioKinds.virtualService, verbs: ['get', 'patch'], why: 'weight Istio routes' },
  { kind: istioKinds.destinationRule, verbs: ['get', 'patch'], why: 'point Istio subsets at versions' },
  ...Object.values(gatewayKinds).map((kind): Access => ({
    kind,
    verbs: ['get', 'list', 'patch'],
    why: 'find and weight Gateway API routes',
  })),
  { kind: anyTrafficSplit, verbs: ['get', 'create', 'patch', 'delete'], why: 'keep an SMI split' },
  ...traefikServiceKinds.map((kind): Access => ({
    kind,
    verbs: ['get', 'patch'],
    why: 'weight Traefik services',
  })),
];
