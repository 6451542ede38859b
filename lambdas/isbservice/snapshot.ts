import type {
  NumaflowObject,
  Pipeline,
  ServiceStatefulSet,
  Vertex,
} from '../../shared/api/numaplane/numaflow.ts';
import type {
  PipelineRolloutSpec,
  PipelineRolloutStatus,
} from '../../shared/api/numaplane/pipeline-rollout.ts';
import type { ServiceRolloutSpec, ServiceRolloutStatus } from '../../shared/api/numaplane/service-rollout.ts';
import type { Rules } from '../../shared/delivery/hold.ts';
import type { Kind, KubeObject } from '../../shared/kube/object.ts';
import type { Rival } from '../../shared/kube/rival.ts';
import type { Results } from '../../shared/plan/controller.ts';
import type { Config } from './config.ts';
import type { ChildRules } from './defaults.ts';

export type Snapshot =
  | { state: 'gone' }
  | { state: 'contested'; rival: Rival }
  /** Under a PipelineRollout's own key, which only enrols it. `observed` is there to say what it waits for. */
  | { state: 'enrolling'; rollout: KubeObject; observed?: Observed }
  | ({ state: 'observed' } & Observed);

/** Everything under the key of one ISBServiceRollout. The lists are of the whole namespace. */
export interface Observed {
  name: string;
  /** Absent when it does not exist. PipelineRollouts may name it all the same. */
  service?: ServiceRollout;
  /** The PipelineRollouts that name it and have been enrolled. Only this key writes to their pipelines. */
  members: PipelineRollout[];
  /** The PipelineRollouts that name it and have yet to be enrolled. */
  newcomers: string[];
  services: NumaflowObject[];
  pipelines: Pipeline[];
  statefulSets: ServiceStatefulSet[];
  vertices: Vertex[];
  /** Of every kind that a rider can have. Absent if they could not be read. */
  attachments?: { kind: Kind; object: KubeObject }[];
  blocks: KubeObject[];
}

export interface Scene extends Observed {
  now: Date;
  results: Results;
  rules: Rules;
  /** Whether a pause for the service's sake must also drain, since the change empties its buffers. */
  mustDrain: boolean;
}

export type NumaStatus = ServiceRolloutStatus & PipelineRolloutStatus;

/** The condition that reports a `Problem`. */
export const DEPLOYED = 'ChildResourceDeployed';

/** Its reason under a RolloutBlock. */
export const BLOCKED = 'RolloutBlocked';

/** The condition that is there while a write is refused. Its message is that write's `writeId`. */
export const REFUSED = 'WriteRefused';

/** The condition that reports on the promoted child, and those of its reasons that mean failure. */
export const HEALTHY = 'ChildResourcesHealthy';
export const CHILD_FAILURES = ['ISBSvcFailed', 'PipelineFailed'];

export interface Problem {
  reason:
    'InvalidSpec' | 'InvalidConfig' | 'ChildRefused' | 'ServiceNotFound' | 'Unreachable' | 'WriteRefused';
  message: string;
  /** The `writeId` of a write that was refused. */
  write?: string;
}

/** What a valid rollout asks for, with the settings that apply to it. */
export interface Intent<Spec> extends ChildRules {
  spec: Spec;
  config: Config;
  /** How many numbers its children can have. */
  numbers: number;
  /** What the server would store for each child, by its name. Absent while some child is known to match the spec. */
  stored?: Map<string, NumaflowObject['spec']>;
}

export type NumaRollout<Spec> = { object: KubeObject; status: NumaStatus } & (
  { intent: Intent<Spec>; problem?: undefined } | { intent?: undefined; problem: Problem }
);

export type ServiceRollout = NumaRollout<ServiceRolloutSpec>;
export type PipelineRollout = NumaRollout<PipelineRolloutSpec>;
