import { namespacedKind } from '../../../kube/kinds.ts';
import type { Kind, KubeObject } from '../../../kube/object.ts';

const routeKind = (kind: string, version: string, ...otherVersions: string[]): Kind => ({
  ...namespacedKind(`gateway.networking.k8s.io/${version}`, kind),
  otherVersions,
});

/** Which versions are served depends on the release and the channel of the CRDs. */
export const gatewayKinds = {
  http: routeKind('HTTPRoute', 'v1', 'v1beta1'),
  grpc: routeKind('GRPCRoute', 'v1', 'v1alpha2'),
  tcp: routeKind('TCPRoute', 'v1alpha2', 'v1'),
  tls: routeKind('TLSRoute', 'v1alpha2', 'v1', 'v1alpha3'),
} as const;

// Only the fields that we read. All others are carried along.

export interface BackendRef {
  name?: string;
  namespace?: string;
  port?: number;
  weight?: number;
  filters?: unknown[];
}

export interface HeaderMatch {
  type?: string;
  name: string;
  value?: string;
}

export interface GatewayRule {
  name?: string;
  matches?: { headers?: HeaderMatch[] }[];
  filters?: unknown[];
  timeouts?: unknown;
  backendRefs?: BackendRef[];
}

export interface GatewayRoute extends KubeObject {
  spec?: { rules?: GatewayRule[] };
}
