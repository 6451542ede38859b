import type { LocalPod } from '../../infra/local/cluster/pod.ts';
import type { AnalysisRun, Measurement } from '../../shared/api/argo/analysis.ts';
import type { Rollout } from '../../shared/api/argo/rollout.ts';

export interface Count {
  ready: number;
  total: number;
}

/** The demo's Rollout and its pods at one moment. */
export interface DemoScene {
  rollout?: Rollout;
  /** By image tag, in order. Counted from the pods themselves, so it does not rest on what Towpath reports. */
  pods: Record<string, Count>;
  runs?: AnalysisRun[];
}

export const tagOf = ({ spec }: LocalPod): string => spec.containers[0]?.image.split(':').at(-1) ?? '';

export const isReady = (pod: LocalPod): boolean =>
  pod.status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;

export const measurementsOf = ({ status }: AnalysisRun): Measurement[] =>
  status?.metricResults?.flatMap(({ measurements = [] }) => measurements) ?? [];

export function countPods(pods: Iterable<LocalPod>): DemoScene['pods'] {
  const counts = new Map<string, Count>();
  for (const pod of pods) {
    if (pod.metadata.deletionTimestamp) continue;
    const tag = tagOf(pod);
    const { ready = 0, total = 0 } = counts.get(tag) ?? {};
    counts.set(tag, { ready: ready + (isReady(pod) ? 1 : 0), total: total + 1 });
  }
  return Object.fromEntries([...counts].sort(([a], [b]) => a.localeCompare(b)));
}

export const readyPods = ({ pods }: DemoScene): number =>
  Object.values(pods).reduce((sum, { ready }) => sum + ready, 0);

/** Whether these are all the pods there are, and every one is ready. */
export const hasExactly = ({ pods }: DemoScene, wanted: Record<string, number>): boolean =>
  Object.keys(pods).length === Object.keys(wanted).length &&
  Object.entries(wanted).every(([tag, count]) => pods[tag]?.ready === count && pods[tag].total === count);

/** The Rollout's status, unless it describes an earlier spec. */
export const statusOf = ({ rollout }: DemoScene): Rollout['status'] =>
  rollout?.status?.observedGeneration === String(rollout?.metadata.generation) ? rollout.status : undefined;
