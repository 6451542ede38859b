import { podHash } from '../../shared/api/argo/hash.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { otherController } from '../../shared/api/argo/leader.ts';
import { argoLabels } from '../../shared/api/argo/names.ts';
import { workloadOf } from '../../shared/api/argo/rollout-references.ts';
import { type Rollout, rolloutSchema, rolloutStatusSchema } from '../../shared/api/argo/rollout.ts';
import type { LabelSelector, Pod, ReplicaSet } from '../../shared/api/core.ts';
import { parseObject } from '../../shared/api/parse.ts';
import { selectorString } from '../../shared/api/selector.ts';
import { readFreeze } from '../../shared/blocks/index.ts';
import { trafficReferences } from '../../shared/catalog/rollout-references.ts';
import type { Reads } from '../../shared/kube/api.ts';
import { KubeError } from '../../shared/kube/errors.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { readAll } from '../../shared/kube/object-set.ts';
import { controllerOf, isControlledBy } from '../../shared/kube/object.ts';
import type { Key } from '../../shared/runtime/key.ts';
import { inScope } from '../../shared/runtime/scope.ts';
import type { Settings } from '../../shared/runtime/settings.ts';
import { readTrials } from './analysis/observe.ts';
import { isRestartPending } from './restart.ts';
import { usesEphemeralMetadata } from './revisions/ephemeral-metadata.ts';
import { isKnownToRun } from './revisions/identify.ts';
import { replicaSetFor } from './revisions/revision.ts';
import type { Observed, Snapshot } from './snapshot.ts';
import { selectorProblem } from './validation/selector.ts';
import { hashOf } from './version.ts';
import { podSource } from './workload.ts';

export async function observe({ namespace, name }: Key, reads: Reads, settings: Settings): Promise<Snapshot> {
  const [object, rival] = await Promise.all([
    reads.get({ kind: argoKinds.rollout, namespace, name }),
    otherController(reads, settings),
  ]);
  if (!object || object.metadata.deletionTimestamp) return { state: 'gone' };
  if (!inScope(settings.scope, argoKinds.rollout, object)) return { state: 'gone' };
  if (rival) return { state: 'contested', rival };

  const unreadable = (problem: string): Snapshot => {
    const status = rolloutStatusSchema.safeParse(object.status).data ?? {};
    return { state: 'unreadable', object, status, problem };
  };
  const parsed = parseObject(rolloutSchema, object);
  if (!parsed.ok) return unreadable(parsed.problem);
  // Pods are made from the template as it is stored, not as it is parsed.
  const rollout = {
    ...parsed.value,
    spec: { ...parsed.value.spec, template: (object as Rollout).spec.template },
  };

  const workloadRef = workloadOf(rollout);
  const workload = workloadRef && (await reads.get(workloadRef));
  const source = podSource(rollout, workload);
  if ('problem' in source) return unreadable(source.problem);
  const badSelector = selectorProblem(source.selector);
  if (badSelector) return unreadable(badSelector);

  const [replicaSets, objects, trials, freeze] = await Promise.all([
    readReplicaSets(reads, rollout, source.selector),
    readAll(reads, trafficReferences(rollout)),
    readTrials(reads, settings.scope, rollout, source.selector),
    readFreeze(reads, settings, rollout),
  ]);
  const templateHash = podHash(source.template);
  const isKnown = replicaSets.some((replicaSet) => isKnownToRun(replicaSet, templateHash));
  const needsPods = isRestartPending(rollout, rollout.status) || usesEphemeralMetadata(rollout, replicaSets);
  const [dryRun, pods] = await Promise.all([
    isKnown ? undefined : tryTemplate(reads, { rollout, ...source }),
    needsPods
      ? reads.list<Pod>(kinds.pod, { namespace, labelSelector: selectorString(source.selector) })
      : undefined,
  ]);
  const { verifyTargetGroups } = settings;
  return {
    state: 'observed',
    rollout,
    workload,
    ...source,
    templateHash,
    replicaSets,
    objects,
    trials,
    freeze,
    dryRun,
    pods,
    verifyTargetGroups,
  };
}

async function readReplicaSets(
  reads: Reads,
  rollout: Rollout,
  selector: LabelSelector,
): Promise<ReplicaSet[]> {
  const { namespace } = rollout.metadata;
  const list = (labelSelector: string) =>
    reads.list<ReplicaSet>(kinds.replicaSet, { namespace, labelSelector });
  const isOurs = (replicaSet: ReplicaSet) => isControlledBy(replicaSet, rollout);

  const selected = await list(`${selectorString(selector)},${argoLabels.podHash}`);
  // Searching the whole namespace is worth it only when a ReplicaSet that matters has stopped matching.
  const named = [rollout.status?.stableRS, rollout.status?.currentPodHash];
  const isComplete = named.every((hash) => !hash || selected.some((each) => hashOf(each) === hash));
  const isUnselected = ({ metadata }: ReplicaSet) =>
    selected.every((each) => each.metadata.uid !== metadata.uid);
  const strays = isComplete ? [] : (await list(argoLabels.podHash)).filter(isOurs).filter(isUnselected);

  return [...selected, ...strays].filter(
    (replicaSet) =>
      !replicaSet.metadata.deletionTimestamp && (isOurs(replicaSet) || !controllerOf(replicaSet)),
  );
}

/** Has the API server validate the template and fill in its defaults, by creating a ReplicaSet as a dry run. */
async function tryTemplate(
  reads: Reads,
  source: Pick<Observed, 'rollout' | 'template' | 'selector'>,
): Promise<Observed['dryRun']> {
  const replicaSet = replicaSetFor(source, 1);
  // A name of its own, so that the answer is about the template even if the real name is taken.
  replicaSet.metadata.name = `${source.rollout.metadata.name.slice(0, 200)}-dry-run`;
  try {
    return { defaulted: (await reads.dryRunCreate<ReplicaSet>(kinds.replicaSet, replicaSet)).spec.template };
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    if (error.status === 400 || error.status === 422) {
      return {
        problem: `spec.template: ${error.explanation.replace(/^ReplicaSet\S* ".*?" is invalid: /, '')}`,
      };
    }
    // A quota or a policy would refuse the real thing too, and that refusal is what gets reported.
    if (error.status === 403 || error.status === 409) return undefined;
    throw error;
  }
}
