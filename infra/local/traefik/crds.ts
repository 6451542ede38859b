import { clusterKind, namespacedKind } from '../../../shared/kube/kinds.ts';
import type { Kind, NewObject } from '../../../shared/kube/object.ts';

const TRAEFIK = 'traefik.io/v1alpha1';
const GATEWAY = 'gateway.networking.k8s.io';

/** Traefik serves nothing until it can list every one of these. */
export const traefikKinds = {
  ingressRoute: namespacedKind(TRAEFIK, 'IngressRoute'),
  ingressRouteTcp: namespacedKind(TRAEFIK, 'IngressRouteTCP'),
  ingressRouteUdp: namespacedKind(TRAEFIK, 'IngressRouteUDP'),
  middleware: namespacedKind(TRAEFIK, 'Middleware'),
  middlewareTcp: namespacedKind(TRAEFIK, 'MiddlewareTCP'),
  serversTransport: namespacedKind(TRAEFIK, 'ServersTransport'),
  serversTransportTcp: namespacedKind(TRAEFIK, 'ServersTransportTCP'),
  tlsOption: namespacedKind(TRAEFIK, 'TLSOption'),
  tlsStore: namespacedKind(TRAEFIK, 'TLSStore'),
  traefikService: namespacedKind(TRAEFIK, 'TraefikService'),
  backendTlsPolicy: namespacedKind(`${GATEWAY}/v1`, 'BackendTLSPolicy', 'backendtlspolicies'),
  gateway: namespacedKind(`${GATEWAY}/v1`, 'Gateway'),
  gatewayClass: clusterKind(`${GATEWAY}/v1`, 'GatewayClass', 'gatewayclasses'),
  grpcRoute: namespacedKind(`${GATEWAY}/v1`, 'GRPCRoute'),
  httpRoute: namespacedKind(`${GATEWAY}/v1`, 'HTTPRoute'),
  referenceGrant: namespacedKind(`${GATEWAY}/v1beta1`, 'ReferenceGrant'),
  tlsRoute: namespacedKind(`${GATEWAY}/v1`, 'TLSRoute'),
};

const anyObject = (properties?: object) => ({
  type: 'object',
  'x-kubernetes-preserve-unknown-fields': true,
  properties,
});
const listOf = (properties: object) => ({ type: 'array', items: anyObject(properties) });
const text = (byDefault: string) => ({ type: 'string', default: byDefault });

const everyPath = { type: 'PathPrefix', value: '/' };

/** A Gateway API controller relies on the API server to fill in these defaults. */
const httpRouteSpec = anyObject({
  parentRefs: listOf({ group: text(GATEWAY), kind: text('Gateway') }),
  rules: listOf({
    backendRefs: listOf({ group: text(''), kind: text('Service'), weight: { type: 'integer', default: 1 } }),
    matches: {
      ...listOf({
        path: {
          ...anyObject({ type: text(everyPath.type), value: text(everyPath.value) }),
          default: everyPath,
        },
        headers: listOf({ type: text('Exact') }),
        queryParams: listOf({ type: text('Exact') }),
      }),
      default: [{ path: everyPath }],
    },
  }),
});

const crdOf = ({ group, version, kind, plural, namespaced }: Kind): NewObject => ({
  metadata: {
    name: `${plural}.${group}`,
    // Required of any group under k8s.io.
    annotations: { 'api-approved.kubernetes.io': 'unapproved, for the sandbox' },
  },
  spec: {
    group,
    scope: namespaced ? 'Namespaced' : 'Cluster',
    names: { kind, plural },
    versions: [
      {
        name: version,
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: { openAPIV3Schema: anyObject(kind === 'HTTPRoute' ? { spec: httpRouteSpec } : undefined) },
      },
    ],
  },
});

/** They store whatever they are given, and validate next to nothing. */
export const traefikCrds: NewObject[] = Object.values(traefikKinds).map(crdOf);
