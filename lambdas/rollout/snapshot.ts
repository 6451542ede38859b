import type { Rollout, RolloutStatus } from '../../shared/api/argo/rollout.ts';
import type { LabelSelector, Pod, PodTemplate, ReplicaSet } from '../../shared/api/core.ts';
import type { ObjectSet } from '../../shared/kube/object-set.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import type { Rival } from '../../shared/kube/rival.ts';
import type { Trials } from './analysis/observe.ts';

export type Snapshot =
  /** Deleted, or out of scope. */
  | { state: 'gone' }
  /** Argo's controller may be running it. */
  | { state: 'contested'; rival: Rival }
  /** Too broken to tell what it wants. */
  | { state: 'unreadable'; object: KubeObject; status: RolloutStatus; problem: string }
  | Observed;

export interface Observed {
  state: 'observed';
  rollout: Rollout;
  /** The template exactly as stored, in the Rollout or in the workload it refers to. */
  template: PodTemplate;
  /** Of the template alone. A ReplicaSet's own hash may also depend on a name collision, or be Argo's. */
  templateHash: string;
  selector: LabelSelector;
  /** The Rollout's own, and orphans that it may adopt. */
  replicaSets: ReplicaSet[];
  /** The object that `workloadRef` names. */
  workload?: KubeObject;
  /** Services and router objects. */
  objects: ObjectSet;
  trials: Trials;
  /** The API server's view of the template. Asked for only when no ReplicaSet is known to run it. */
  dryRun?: { defaulted: PodTemplate } | { problem: string };
  /** Why no update may move on, if a RolloutBlock applies. */
  freeze?: string;
  /** Read only for a restart or for ephemeral metadata. */
  pods?: Pod[];
  /** Whether load balancer changes count only once AWS confirms them. */
  verifyTargetGroups?: boolean;
}
