import { namespacedKind } from '../../../kube/kinds.ts';
import type { Kind, KubeObject } from '../../../kube/object.ts';

/** Every release of Istio so far serves `v1alpha3`. */
const networkingKind = (kind: string): Kind => ({
  ...namespacedKind('networking.istio.io/v1alpha3', kind),
  otherVersions: ['v1', 'v1beta1'],
});

export const istioKinds = {
  virtualService: networkingKind('VirtualService'),
  destinationRule: networkingKind('DestinationRule'),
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

export interface IstioMatch {
  port?: number;
  sniHosts?: string[];
  uri?: StringMatch;
  ignoreUriCase?: boolean;
  method?: StringMatch;
  headers?: Record<string, StringMatch>;
}

/** An HTTP, TLS or TCP route. */
export interface IstioRoute {
  name?: string;
  match?: IstioMatch[];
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
  spec?: Partial<Record<Protocol, IstioRoute[]>>;
}

export interface Subset {
  name: string;
  labels?: Record<string, string>;
  trafficPolicy?: unknown;
}

export interface DestinationRule extends KubeObject {
  spec?: { subsets?: Subset[] };
}
