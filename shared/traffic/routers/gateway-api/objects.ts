import { namespacedKind } from '../../../kube/kinds.ts';
import type { KubeObject } from '../../../kube/object.ts';

export const gatewayKinds = {
  http: namespacedKind('gateway.networking.k8s.io/v1', 'HTTPRoute'),
  grpc: namespacedKind('gateway.networking.k8s.io/v1', 'GRPCRoute'),
  tcp: namespacedKind('gateway.networking.k8s.io/v1alpha2', 'TCPRoute'),
  tls: namespacedKind('gateway.networking.k8s.io/v1alpha2', 'TLSRoute'),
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

export interface Rule {
  name?: string;
  matches?: { headers?: HeaderMatch[] }[];
  filters?: unknown[];
  timeouts?: unknown;
  backendRefs?: BackendRef[];
}

export interface GatewayRoute extends KubeObject {
  spec?: { rules?: Rule[] };
}
