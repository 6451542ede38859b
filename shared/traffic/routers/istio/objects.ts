import { namespacedKind } from '../../../kube/kinds.ts';
import type { KubeObject } from '../../../kube/object.ts';

/** `v1alpha3` is the version that every Istio release serves. */
export const istioKinds = {
  virtualService: namespacedKind('networking.istio.io/v1alpha3', 'VirtualService'),
  destinationRule: namespacedKind('networking.istio.io/v1alpha3', 'DestinationRule'),
} as const;

// Only the fields that we read. All others are carried along.

export interface Destination {
  host: string;
  subset?: string;
  port?: { number?: number };
}

export interface RouteDestination {
  destination?: Destination;
  weight?: number;
}

/** An HTTP, TLS or TCP route. */
export interface Route {
  name?: string;
  match?: { port?: number; sniHosts?: string[]; [condition: string]: unknown }[];
  route?: RouteDestination[];
  mirror?: Destination;
  mirrorPercentage?: { value?: number };
}

export const protocols = ['http', 'tls', 'tcp'] as const;
export type Protocol = (typeof protocols)[number];

export interface VirtualService extends KubeObject {
  spec?: Partial<Record<Protocol, Route[]>>;
}

export interface Subset {
  name: string;
  labels?: Record<string, string>;
}

export interface DestinationRule extends KubeObject {
  spec?: { subsets?: Subset[] };
}
