import type { Templates } from '../../shared/analysis/templates.ts';
import type { AnalysisRun } from '../../shared/api/argo/analysis.ts';
import type { Deployment, Pod, Service } from '../../shared/api/core.ts';
import type { Parsed } from '../../shared/api/parse.ts';
import type { Application } from '../../shared/api/shipper/application.ts';
import type { Cluster } from '../../shared/api/shipper/cluster.ts';
import type { Hold } from '../../shared/api/towpath/history.ts';
import type { ObjectSet } from '../../shared/kube/object-set.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import type { MemberRead } from '../../shared/plan/controller.ts';
import type { ChartResult } from './charts/index.ts';
import type { Prepared } from './charts/prepare.ts';
import type { Lineage, TargetedRelease } from './lineage.ts';
import type { Cause } from './status/conditions.ts';
import type { AdvanceRule } from './strategy/annotations.ts';

export type Snapshot = Observed | Gone;

/** There is no such Application, but it may have left something behind. */
export interface Gone {
  state: 'gone';
  releases: KubeObject[];
  members: Map<string, MemberRead<KubeObject[]>>;
}

export interface Observed {
  state: 'observed';
  application: KubeObject & Pick<Application, 'status'>;
  spec: Parsed<Application['spec']>;
  /** The unknown fields that its CRD let in. */
  ignored: string[];
  /** From its annotations: what ends each step, by name, and each wave's clusters and regions. */
  rules: Parsed<Map<string, AdvanceRule>>;
  waves: Parsed<string[][]>;
  lineage: Lineage;
  clusters: Cluster[];
  blocks: KubeObject[];
  /** Present when the template's chart is new and its version has to be looked up. */
  resolution?: ChartResult<string>;
  /** By Release. Only those that are needed now, so that a steady reconcile depends on no repository. */
  charts: Map<string, Rendered>;
  /** Each cluster that holds, or should hold, something of the Application's. */
  members: Map<string, MemberRead<Holdings>>;
  /** By cluster: the objects that those charts name, where there is installing to do. */
  live: Map<string, MemberRead<ObjectSet>>;
  analysis: Parsed<Analysis> & { mayPass?: true };
}

/** With the question to ask before a Release gets this percentage of the traffic. */
export interface Ruled extends Observed {
  holdAt(version: TargetedRelease, share: number): Hold | undefined;
}

export type Rendered = { ok: true; value: Prepared } | ({ ok: false; isPassing: boolean } & Cause);

/** What one member holds for the Application. */
export interface Holdings {
  anchors: KubeObject[];
  deployments: Deployment[];
  /** The production Services. There are two for as long as Releases disagree about the name. */
  services: Service[];
  /** Neither ending nor ended. */
  pods: Pod[];
  /** The names of the pods that those Services send traffic to. */
  endpoints: Set<string>;
}

export interface Analysis {
  runs: AnalysisRun[];
  templates: Templates;
  /** What a run must be labelled with for this installation to measure it. */
  instanceId?: string;
}
