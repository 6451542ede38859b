import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kusionAnnotations, kusionFinalizers, kusionLabels } from '../../../shared/api/kusionstack/names.ts';
import type { Rollout } from '../../../shared/api/kusionstack/rollout.ts';
import type { RunSpec } from '../../../shared/api/kusionstack/run.ts';
import type { Share, Strategy } from '../../../shared/api/kusionstack/strategy.ts';
import { controllerReference } from '../../../shared/kube/object.ts';
import { settlingAnnotations } from '../../../shared/traffic/settling.ts';
import { matches, type Workload } from '../estate.ts';

/** The strategy as it stands, with its matches turned into names. */
export function runSpecOf({ spec = {} }: Rollout, strategy: Strategy, workloads: Workload[]): RunSpec {
  const targetsOf = (step: Share | { targets: Share[] }) =>
    ('targets' in step ? step.targets : [step]).flatMap(({ matchTargets, replicas, replicaSlidingWindow }) =>
      workloads
        .filter((workload) => !matchTargets || matches(matchTargets, workload))
        .map(({ cluster, name }) => ({
          cluster: cluster || undefined,
          name,
          replicas,
          replicaSlidingWindow,
        })),
    );
  const batches = (strategy.batchV2 ?? strategy.batch)?.batches?.map((batch) => {
    const { breakpoint, traffic, properties } = batch;
    return { targets: targetsOf(batch), breakpoint, traffic, properties };
  });
  const canary = strategy.canaryV2 ?? strategy.canary;
  return {
    targetType: spec.workloadRef && { apiVersion: spec.workloadRef.apiVersion, kind: spec.workloadRef.kind },
    batch: { batches, toleration: strategy.batch?.toleration },
    canary: canary && {
      targets: targetsOf(canary),
      traffic: canary.traffic,
      properties: canary.properties,
      podTemplateMetadataPatch: canary.templateMetadataPatch,
    },
    webhooks: strategy.webhooks,
    trafficTopologyRefs: spec.trafficTopologyRefs,
  };
}

export function runMetadata(rollout: Rollout, name: string) {
  const { namespace, labels, annotations } = rollout.metadata;
  const only = (map: Record<string, string> | undefined, keys: string[]) =>
    Object.fromEntries(Object.entries(map ?? {}).filter(([key]) => keys.includes(key)));
  return {
    name,
    namespace,
    labels: only(labels, [kusionLabels.rolloutClass]),
    annotations: only(annotations, [
      kusionAnnotations.analysisTemplate,
      kusionAnnotations.clusterAnalysisTemplate,
      settlingAnnotations.seconds,
    ]),
    ownerReferences: [controllerReference(kusionKinds.rollout, rollout)],
    finalizers: [kusionFinalizers.protection],
  };
}
