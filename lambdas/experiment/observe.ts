import { isFinished } from '../../shared/analysis/run.ts';
import { readTemplates } from '../../shared/analysis/templates.ts';
import type { AnalysisRun } from '../../shared/api/argo/analysis.ts';
import {
  type Experiment,
  experimentSchema,
  experimentStatusSchema,
} from '../../shared/api/argo/experiment.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { otherController } from '../../shared/api/argo/leader.ts';
import type { Rollout } from '../../shared/api/argo/rollout.ts';
import type { ReplicaSet, Service } from '../../shared/api/core.ts';
import { parseObject } from '../../shared/api/parse.ts';
import { owner } from '../../shared/catalog/watch.ts';
import type { Reads } from '../../shared/kube/api.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { isControlledBy, type Kind, type KubeObject, refTo } from '../../shared/kube/object.ts';
import type { Key } from '../../shared/runtime/key.ts';
import { inScope } from '../../shared/runtime/scope.ts';
import type { Settings } from '../../shared/runtime/settings.ts';
import type { Children, Observed, Snapshot } from './snapshot.ts';
import { validate } from './validate.ts';

export async function observe({ namespace, name }: Key, reads: Reads, settings: Settings): Promise<Snapshot> {
  const [object, rival] = await Promise.all([
    reads.get({ kind: argoKinds.experiment, namespace, name }),
    otherController(reads, settings),
  ]);
  if (!object || object.metadata.deletionTimestamp) return { state: 'gone' };
  if (!inScope(settings.scope, argoKinds.experiment, object)) return { state: 'gone' };
  if (rival) return { state: 'contested', rival };

  const parsed = parse(object);
  const { experiment, problem } = parsed;
  const { spec, status = {} } = experiment;
  const toStart = (problem || isFinished(status.phase) ? [] : (spec.analyses ?? [])).filter(
    (analysis) => !status.analysisRuns?.some((run) => run.name === analysis.name && run.phase),
  );
  const [rollout, replicaSets, services, runs, analysisTemplates] = await Promise.all([
    readOwner(reads, object),
    readChildren<ReplicaSet>(reads, kinds.replicaSet, object),
    readChildren<Service>(reads, kinds.service, object),
    readChildren<AnalysisRun>(reads, argoKinds.analysisRun, object),
    readTemplates(reads, settings.scope, namespace, toStart),
  ]);
  return { state: 'observed', ...parsed, rollout, replicaSets, services, runs, analysisTemplates };
}

function parse(object: KubeObject): Pick<Observed, 'experiment' | 'problem' | 'warnings'> {
  const parsed = parseObject(experimentSchema, object);
  if (parsed.ok)
    return { experiment: parsed.value, problem: validate(parsed.value.spec), warnings: parsed.warnings };
  const spec = { templates: [], terminate: (object as Partial<Experiment>).spec?.terminate };
  const status = experimentStatusSchema.safeParse(object.status).data;
  return { experiment: { metadata: object.metadata, spec, status }, problem: parsed.problem };
}

async function readOwner(reads: Reads, experiment: KubeObject): Promise<Rollout | undefined> {
  const [ref] = owner(argoKinds.rollout)(experiment.metadata, argoKinds.experiment);
  const rollout = ref && (await reads.get<Rollout>(ref));
  return rollout && isControlledBy(experiment, rollout) ? rollout : undefined;
}

/** No label ties a child to its Experiment, so the namespace is listed, but only as metadata. */
async function readChildren<T extends KubeObject>(
  reads: Reads,
  kind: Kind,
  experiment: KubeObject,
): Promise<Children<T>> {
  const isOwn = (child: KubeObject) => isControlledBy(child, experiment) && !child.metadata.deletionTimestamp;
  const all = await reads.list(kind, { namespace: experiment.metadata.namespace, metadataOnly: true });
  const read = await Promise.all(all.filter(isOwn).map((child) => reads.get<T>(refTo(kind, child))));
  return {
    own: read.flatMap((child) => (child && isOwn(child) ? [child] : [])),
    all: all.map(({ metadata }) => metadata),
  };
}
