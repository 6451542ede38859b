import { podHash } from '../../../shared/api/argo/hash.ts';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { argoAnnotations, argoLabels } from '../../../shared/api/argo/names.ts';
import type { Rollout } from '../../../shared/api/argo/rollout.ts';
import { fitName } from '../../../shared/delivery/names.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { controllerReference, type KubeObject, type NewObject, refTo } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { edit, merged, patch } from '../../../shared/plan/writes.ts';
import { HAS_TRIALS, trialsNote } from '../analysis/observe.ts';
import { type Memory, memoryAnnotations, memoryNote } from '../memory.ts';
import type { Observed } from '../snapshot.ts';
import { normal, replicasOf, type Update } from '../update.ts';
import { ownAnnotations, type Version } from '../version.ts';

/** The revision history annotation keeps this many numbers: the first, which orders versions, and the latest. */
const REMEMBERED_REVISIONS = 100;

const notInherited = new Set<string>([
  'kubectl.kubernetes.io/last-applied-configuration',
  'notified.notifications.argoproj.io',
  ...Object.values(argoAnnotations),
  ...Object.values(ownAnnotations),
  ...memoryAnnotations,
  HAS_TRIALS,
]);

const inheritedAnnotations = ({ metadata }: Rollout) =>
  Object.fromEntries(Object.entries(metadata.annotations ?? {}).filter(([key]) => !notInherited.has(key)));

/** The annotation to merge in, if the template has just had its dry run. */
const unknownFieldsNote = (dryRun: Observed['dryRun']) =>
  dryRun &&
  dryRun.verdict !== 'slow' && { [ownAnnotations.unknownFields]: dryRun.unknownFields?.join('\n') ?? null };

const nextRevision = (versions: Version[]) => Math.max(0, ...versions.map(({ revision }) => revision)) + 1;

/** An empty ReplicaSet for the template. Anti-affinity and ephemeral metadata are added before it grows. */
export function replicaSetFor(
  { rollout, template, selector }: Pick<Observed, 'rollout' | 'template' | 'selector'>,
  revision: number,
): NewObject {
  const hash = podHash(template, rollout.status?.collisionCount);
  const labels = { ...template.metadata?.labels, [argoLabels.podHash]: hash };
  return {
    metadata: {
      name: fitName(rollout.metadata.name, `-${hash}`),
      namespace: rollout.metadata.namespace,
      ownerReferences: [controllerReference(argoKinds.rollout, rollout)],
      labels,
      annotations: {
        ...inheritedAnnotations(rollout),
        [argoAnnotations.revision]: String(revision),
        [argoAnnotations.desiredReplicas]: String(replicasOf(rollout)),
        [ownAnnotations.templateHash]: podHash(template),
      },
    },
    spec: {
      replicas: 0,
      minReadySeconds: rollout.spec.minReadySeconds,
      selector: { ...selector, matchLabels: { ...selector.matchLabels, [argoLabels.podHash]: hash } },
      template: { ...template, metadata: { ...template.metadata, labels } },
    },
  };
}

export function createRevision(observed: Observed, versions: Version[], memory: Memory): Write {
  const revision = nextRevision(versions);
  const annotations = { ...memoryNote(memory), ...unknownFieldsNote(observed.dryRun) };
  const object = merged(replicaSetFor(observed, revision), { metadata: { annotations } });
  const message = `Created ReplicaSet ${object.metadata.name} (revision ${revision})`;
  return {
    op: 'create',
    target: refTo(kinds.replicaSet, object),
    object,
    reason: `create revision ${revision}`,
    events: [normal(observed.rollout, 'NewReplicaSetCreated', message)],
  };
}

/** An object with one field of its spec, which spares every pass a comparison of pod templates. */
const only = <Spec>({ metadata, spec }: KubeObject & { spec: Spec }, field: keyof Spec): KubeObject => ({
  metadata,
  spec: { [field]: spec[field] },
});

/** Makes the current ReplicaSet the newest revision, renumbering it if the template is an old one come back. */
export function numberRevision(
  { rollout, templateHash, workload, versions, trials, current, dryRun }: Update,
  memory: Memory,
): Write[] {
  const revision = Math.max(current.revision, nextRevision(versions.filter((other) => other !== current)));
  const [first, ...later] = [...current.earlierRevisions, current.revision].filter((number) => number > 0);
  const history = [first, ...later.slice(1 - REMEMBERED_REVISIONS)].join(',');

  const onReplicaSet = {
    metadata: {
      annotations: {
        ...inheritedAnnotations(rollout),
        [argoAnnotations.revision]: String(revision),
        ...(revision > current.revision && history && { [argoAnnotations.revisionHistory]: history }),
        ...(revision > current.revision && memoryNote(memory)),
        [ownAnnotations.templateHash]: templateHash,
        ...unknownFieldsNote(dryRun),
      },
    },
    spec: { minReadySeconds: rollout.spec.minReadySeconds || null },
  };
  const isNew = rollout.metadata.annotations?.[argoAnnotations.revision] !== String(revision);
  const onRollout = {
    metadata: {
      annotations: {
        [argoAnnotations.revision]: String(revision),
        [argoAnnotations.workloadGeneration]: workload?.metadata.generation?.toString() ?? null,
        [HAS_TRIALS]: trialsNote(rollout, trials, { hash: current.hash, isNew }),
      },
    },
    // The scale subresource cannot be read until this is set.
    spec: { replicas: replicasOf(rollout) },
  };
  return [
    ...edit(kinds.replicaSet, only(current.replicaSet, 'minReadySeconds'), onReplicaSet, {
      reason: `record ${current.name} as revision ${revision}`,
    }),
    ...patch(argoKinds.rollout, only(rollout, 'replicas'), onRollout, {
      onlyRecords: true,
      reason: `record revision ${revision}`,
      events: isNew ? [normal(rollout, 'RolloutUpdated', `Now at revision ${revision}`)] : [],
    }),
  ];
}
