import { kusionAnnotations, kusionFinalizers, kusionLabels } from '../../../shared/api/kusionstack/names.ts';
import type { Run } from '../../../shared/api/kusionstack/run.ts';
import { fitName } from '../../../shared/delivery/names.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { create, edit, merged, remove, withFinalizer } from '../../../shared/plan/writes.ts';
import { isAmount, podsFor } from '../../../shared/workloads/arithmetic.ts';
import { at, belongsTo, canaryLabels, type Estate, find, titleOf, type Workload } from '../estate.ts';
import { type Pass, pods, runEvent, type Work } from './pass.ts';

const SUFFIX = '-canary';

const copyName = ({ name, accessor }: Workload): string =>
  fitName(name, SUFFIX, accessor.kind === kinds.statefulSet ? 'statefulSet' : 'object');

/** A workload, and the copy of it that runs the canary. */
export interface Pair {
  stable: Workload;
  copy?: Workload;
  replicas: number;
}

export const isCopyOf = (stable: Workload, { cluster, name }: Workload): boolean =>
  cluster === stable.cluster && name === copyName(stable);

/** Of the canary's targets that exist. */
export const pairsOf = ({ spec }: Run, estate: Estate): Pair[] =>
  (spec?.canary?.targets ?? []).flatMap((target) => {
    const stable = find(estate, target);
    if (!stable) return [];
    const copy = estate.workloads.find((each) => isCopyOf(stable, each));
    const replicas = isAmount(target.replicas) ? podsFor(target.replicas, stable.replicas) : copy?.replicas;
    return { stable, copy, replicas: replicas ?? 0 };
  });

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

export function resizeCopy({ copy, replicas }: Pair): Write[] {
  if (!copy) return [];
  const reason = `scale the canary ${titleOf(copy)} to ${pods(replicas)}`;
  return at(copy.cluster, edit(copy.accessor.kind, copy.object, { spec: { replicas } }, { reason }));
}

/** Creates the copy, and waits for its pods. */
export function keepCopy(pass: Pass, pair: Pair): Work | undefined {
  const { stable, copy, replicas } = pair;
  if (isAvailable(pair)) return undefined;
  const title = titleOf({ ...stable, name: copyName(stable) });
  const reason = `create the canary ${title}, for ${pods(replicas)}`;
  const events = [runEvent(pass, 'CanaryCreated', `Created ${title} with ${pods(replicas)}`)];
  return {
    writes: copy
      ? []
      : at(stable.cluster, create(stable.accessor.kind, copyOf(pass, pair), { reason, events })),
    waitingFor: `the canary ${title} to have ${pods(replicas)} available: it has ${copy?.updatedAvailableReplicas ?? 0}`,
  };
}

function copyOf({ run }: Pass, { stable, replicas }: Pair) {
  const { accessor, object, updatedRevision } = stable;
  const { namespace, labels, annotations } = object.metadata;
  const wanted = run.spec?.canary?.podTemplateMetadataPatch;
  const podLabels = { ...wanted?.labels, [kusionLabels.canary]: 'true', [kusionLabels.lane]: 'canary' };
  const unheld = merged(object, accessor.withPartition(object, 0));
  return merged(
    { metadata: { name: copyName(stable), namespace, labels, annotations }, spec: unheld.spec },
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
