import type { Value } from '../analysis/expr/index.ts';
import { argoKinds } from '../api/argo/kinds.ts';
import { argoAnnotations, argoLabels } from '../api/argo/names.ts';
import type { Reads } from '../kube/api.ts';
import { apiVersionOf, fields, type KubeObject, latestCreatedFirst } from '../kube/object.ts';
import { TIME_FUNCTIONS } from '../template/functions.ts';
import type { Bulletin, ReleaseFacts } from './bulletin.ts';
import type { Setup } from './setup.ts';

/** A bulletin with all that templates and conditions may read. */
export interface Story extends Bulletin {
  release: ReleaseFacts;
  object: KubeObject;
  analysisRuns?: KubeObject[];
}

/** The runs of a Rollout's present revision, newest first. They are read only for a setup that mentions them. */
export async function analysisRunsFor(
  { release, object }: Story,
  setups: Setup[],
  reads: Reads,
): Promise<KubeObject[] | undefined> {
  const [hash] = fields(object.status, ['currentPodHash']);
  const isMentioned = setups.some(({ templates, triggers }) =>
    JSON.stringify([...templates, ...triggers]).includes('analysisRuns'),
  );
  if (!isMentioned || typeof hash !== 'string' || release.apiVersion !== apiVersionOf(argoKinds.rollout))
    return undefined;
  const revisionOf = ({ metadata }: KubeObject) => metadata.annotations?.[argoAnnotations.revision];
  const labelSelector = `${argoLabels.podHash}=${hash}`;
  const runs = await reads.list(argoKinds.analysisRun, { namespace: release.namespace, labelSelector });
  return runs.filter((run) => revisionOf(run) === revisionOf(object)).sort(latestCreatedFirst);
}

const wholeAsInt = (_: string, value: unknown) =>
  Number.isSafeInteger(value) ? BigInt(value as number) : value;

export type StoryVariables = Record<string, Value>;

export function variablesOf({ object, release, event, analysisRuns }: Story): StoryVariables {
  const told = event && { type: event.type, reason: event.reason, message: event.message };
  const given = { rollout: object, release, event: told ?? null, analysisRuns: analysisRuns ?? null };
  return { ...(JSON.parse(JSON.stringify(given), wholeAsInt) as StoryVariables), time: TIME_FUNCTIONS };
}
