import { kusionAnnotations, kusionFinalizers, kusionLabels } from '../../../shared/api/kusionstack/names.ts';
import type { Target } from '../../../shared/api/kusionstack/run.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/runtime/controller.ts';
import { create, edit, merged, remove, withFinalizer } from '../../../shared/runtime/writes.ts';
import { podsFor } from '../../../shared/workloads/arithmetic.ts';
import { at, type Estate, isCanaryResource, titleOf, type Workload } from '../estate.ts';
import { type Hold, type Pass, pods, runEvent } from './pass.ts';

const SUFFIX = '-canary';

/** A workload, and the copy of it that runs the canary. */
export interface Pair {
  stable: Workload;
  copy?: Workload;
  replicas: number;
}

export const pairOf = (estate: Estate, stable: Workload, target: Target): Pair => ({
  stable,
  copy: estate.workloads.find(
    ({ cluster, name }) => cluster === stable.cluster && name === stable.name + SUFFIX,
  ),
  replicas: podsFor(target.replicas, stable.replicas),
});

export const canaryLabels = (run: KubeObject) => ({
  [kusionLabels.canary]: 'true',
  [kusionLabels.run]: run.metadata.uid,
});

export const belongsTo = (run: KubeObject, object: KubeObject): boolean =>
  isCanaryResource(object) && object.metadata.labels?.[kusionLabels.run] === run.metadata.uid;

export function pairProblem(run: KubeObject, { stable, copy }: Pair): string | undefined {
  if (stable.name.endsWith(SUFFIX))
    return `${titleOf(stable)} cannot have a canary: its name ends in ${SUFFIX}`;
  return copy && !belongsTo(run, copy.object)
    ? `${titleOf(copy)} exists and does not belong to this run`
    : undefined;
}

/** Whether the copy has to go: it tries a template that is no longer the one to release, or it has been deleted. */
export function isSpent({ stable, copy }: Pair): boolean {
  if (!copy) return false;
  const { annotations, deletionTimestamp } = copy.object.metadata;
  return !!deletionTimestamp || annotations?.[kusionAnnotations.copiedRevision] !== stable.updatedRevision;
}

const isAvailable = ({ copy, replicas }: Pair): boolean =>
  !!copy?.isObserved && copy.replicas === replicas && copy.updatedAvailableReplicas >= replicas;

/** Creates the copy or brings its size up to date, and waits for its pods. */
export function keepCopy(pass: Pass, pair: Pair): Hold | undefined {
  const { stable, copy, replicas } = pair;
  if (isAvailable(pair)) return undefined;
  const title = titleOf({ ...stable, name: stable.name + SUFFIX });
  const reason = `${copy ? 'scale' : 'create'} the canary ${title}, for ${pods(replicas)}`;
  const { kind } = stable.accessor;
  const events = [runEvent(pass, 'CanaryCreated', `Created ${title} with ${pods(replicas)}`)];
  const writes = copy
    ? edit(kind, copy.object, { spec: { replicas } }, { reason })
    : create(kind, copyOf(pass, pair), { reason, events });
  return {
    writes: at(stable.cluster, writes),
    waitingFor: `the canary ${title} to have ${pods(replicas)} available: it has ${copy?.updatedAvailableReplicas ?? 0}`,
  };
}

function copyOf({ run }: Pass, { stable: { accessor, object, updatedRevision }, replicas }: Pair) {
  const { name, namespace, labels, annotations } = object.metadata;
  const wanted = run.spec?.canary?.podTemplateMetadataPatch;
  const podLabels = { ...wanted?.labels, [kusionLabels.canary]: 'true', [kusionLabels.lane]: 'canary' };
  const unheld = merged(object, accessor.withPartition(object, 0));
  return merged(
    { metadata: { name: name + SUFFIX, namespace, labels, annotations }, spec: unheld.spec },
    {
      metadata: {
        labels: { ...canaryLabels(run), [kusionLabels.workload]: null },
        annotations: {
          [kusionAnnotations.copiedRevision]: updatedRevision,
          [kusionAnnotations.rolloutName]: null,
          // With it, `kubectl apply --prune` would delete the copy.
          'kubectl.kubernetes.io/last-applied-configuration': null,
        },
        finalizers: [kusionFinalizers.canary],
      },
      spec: {
        replicas,
        selector: { matchLabels: podLabels },
        template: { metadata: { labels: podLabels, annotations: wanted?.annotations } },
      },
    },
  );
}

export function removeCopy(copy: Workload): Write[] {
  const { accessor, object, cluster } = copy;
  const releasing = withFinalizer(accessor.kind, object, kusionFinalizers.canary, false);
  const deleting = remove(accessor.kind, object, { reason: `delete the canary ${titleOf(copy)}` });
  return at(cluster, releasing.length > 0 ? releasing : deleting);
}
