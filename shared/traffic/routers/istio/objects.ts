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

/** Has one of the three. A header's test with none asks only that it be present. */
export interface StringMatch {
  exact?: string;
  prefix?: string;
  regex?: string;
}

export interface Match {
  port?: number;
  sniHosts?: string[];
  uri?: StringMatch;
  ignoreUriCase?: boolean;
  method?: StringMatch;
  headers?: Record<string, StringMatch>;
}

/** An HTTP, TLS or TCP route. */
export interface Route {
  name?: string;
  match?: Match[];
  route?: RouteDestination[];
  mirror?: Destination;
  mirrorPercentage?: { value?: number };
  mirrorPercent?: number;
  mirrors?: { destination?: Destination; percentage?: { value?: number } }[];
  rewrite?: { uri?: string };
}

export const protocols = ['http', 'tls', 'tcp'] as const;
export type Protocol = (typeof protocols)[number];

export interface VirtualService extends KubeObject {
  spec?: Partial<Record<Protocol, Route[]>>;
}

export interface Subset {
  name: string;
  labels?: Record<string, string>;
  trafficPolicy?: unknown;
}

export interface DestinationRule extends KubeObject {
  spec?: { subsets?: Subset[] };
}
