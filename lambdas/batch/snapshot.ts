import type { Templates } from '../../shared/analysis/templates.ts';
import type { AnalysisRun } from '../../shared/api/argo/analysis.ts';
import type { EndpointSlice, Pod, Service } from '../../shared/api/core.ts';
import type { Rollout } from '../../shared/api/kusionstack/rollout.ts';
import type { Run } from '../../shared/api/kusionstack/run.ts';
import type { Strategy } from '../../shared/api/kusionstack/strategy.ts';
import type { Topology } from '../../shared/api/kusionstack/topology.ts';
import type { Parsed } from '../../shared/api/parse.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import type { GatewayRoute } from '../../shared/traffic/routers/gateway-api/objects.ts';
import type { Ingress } from '../../shared/traffic/routers/ingress.ts';
import type { Estate } from './estate.ts';

/** `trouble` is a failed read that may pass. */
export type Snapshot = View & { trouble?: string };

type View =
  /** Gone, or somebody else's. */
  | { state: 'gone' }
  /** A run that its Rollout's key looks after. */
  | { state: 'owned'; rollout: string }
  | ({ state: 'rollout' } & RolloutView)
  | ({ state: 'run'; blocks: KubeObject[] } & RunView)
  | { state: 'ended'; run: Run }
  | ({ state: 'topology' } & TopologyView);

export interface RolloutView {
  rollout: Rollout;
  /** The strategy, or why the Rollout cannot start a run. */
  strategy: Parsed<Strategy>;
  /** Absent if the Rollout names no kind that is served. */
  estate?: Estate;
  /** The other Rollouts that the estate's workloads are marked as belonging to. */
  rivals: Rollout[];
  /** Its own, oldest first. */
  runs: Run[];
  /** The metadata of every run in the namespace. */
  allRuns: KubeObject[];
  /** Its unfinished run. */
  current?: RunView;
  blocks: KubeObject[];
  hasHoldingWebhook: boolean;
}

export interface RunView {
  run: Run;
  /** What is wrong with its spec. */
  problem?: string;
  /** Absent if the run names no kind that is served. */
  estate?: Estate;
  allRuns: KubeObject[];
  topologies: Parsed<Topology[]>;
  /** By cluster. Read only while there is a canary. */
  networks: ReadonlyMap<string, Network>;
  /** Absent when the analysis controller is not enabled. */
  analysis?: { runs: AnalysisRun[]; templates: Templates; instanceId?: string };
  /** Whether a change in a member cluster wakes nobody. */
  isBlindToMembers: boolean;
}

/** What carries requests in one cluster's namespace. */
export interface Network {
  services: Service[];
  slices: EndpointSlice[];
  httpRoutes: GatewayRoute[];
  ingresses: Ingress[];
  /** Those behind the topologies' Services, and those that the run has labelled. */
  pods: Pod[];
}

export interface TopologyView {
  topology: Topology;
  problem?: string;
  estate?: Estate;
}
