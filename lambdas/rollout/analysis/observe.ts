import { readTemplates, type Templates } from '../../../shared/analysis/templates.ts';
import type { AnalysisRun } from '../../../shared/api/argo/analysis.ts';
import type { Experiment } from '../../../shared/api/argo/experiment.ts';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { argoLabels } from '../../../shared/api/argo/names.ts';
import { analysesOf, templatesOf } from '../../../shared/api/argo/rollout-analyses.ts';
import type { Rollout } from '../../../shared/api/argo/rollout.ts';
import type { LabelSelector } from '../../../shared/api/core.ts';
import { selectorString } from '../../../shared/api/selector.ts';
import type { Reads } from '../../../shared/kube/api.ts';
import { isControlledBy } from '../../../shared/kube/object.ts';
import type { Scope } from '../../../shared/plan/settings.ts';

/**
 * On a Rollout that has or may have runs or Experiments. It outlasts the spec that asked for them. It is `runs`,
 * followed by each pod hash that an Experiment of its own may bear, or `true` if those are not known.
 */
export const HAS_TRIALS = 'towpath.dev/has-analysis';
const NOTE = /^runs(,[a-z0-9]{1,63})*$/;

/** A Rollout's own AnalysisRuns and Experiments, and the templates it names. */
export interface Trials {
  runs: AnalysisRun[];
  experiments: Experiment[];
  templates: Templates;
}

const hasExperimentStep = ({ spec }: Rollout) =>
  spec.strategy?.canary?.steps?.some((step) => step.experiment);

const asksForTrials = (rollout: Rollout) => analysesOf(rollout).length > 0 || hasExperimentStep(rollout);

/** The value of `HAS_TRIALS`. `true` stays until there is a new revision, so that no Rollout at rest is written to. */
export function trialsNote(
  rollout: Rollout,
  { runs, experiments }: Trials,
  current: { hash: string; isNew: boolean },
): string | null {
  if (!asksForTrials(rollout) && runs.length + experiments.length === 0) return null;
  if (rollout.metadata.annotations?.[HAS_TRIALS] === 'true' && !current.isNew) return 'true';
  const hashes = experiments.flatMap(({ metadata }) => metadata.labels?.[argoLabels.podHash] ?? []);
  if (hasExperimentStep(rollout)) hashes.push(current.hash);
  return ['runs', ...new Set(hashes.sort())].join();
}

/** An Experiment has no label that names its Rollout, and the namespace may hold many of others'. */
async function readExperiments(reads: Reads, rollout: Rollout): Promise<Experiment[]> {
  const { metadata, status } = rollout;
  const list = (labelSelector: string) =>
    reads.list<Experiment>(argoKinds.experiment, { namespace: metadata.namespace, labelSelector });
  const note = metadata.annotations?.[HAS_TRIALS] ?? '';
  if (!NOTE.test(note)) return list(argoLabels.podHash);
  const hashes = note.split(',').slice(1);
  const found = hashes.length > 0 ? await list(`${argoLabels.podHash} in (${hashes.join()})`) : [];
  // Argo's controller may have made it since the note was written.
  const named = status?.canary?.currentExperiment;
  return named && found.every(({ metadata }) => metadata.name !== named) ? list(argoLabels.podHash) : found;
}

/** A Rollout that uses no analysis pays for none of these reads. */
export async function readTrials(
  reads: Reads,
  scope: Scope,
  rollout: Rollout,
  { matchLabels }: LabelSelector,
): Promise<Trials> {
  if (!asksForTrials(rollout) && !rollout.metadata.annotations?.[HAS_TRIALS]) {
    return { runs: [], experiments: [], templates: {} };
  }
  const { namespace = '' } = rollout.metadata;
  const matchExpressions = [{ key: argoLabels.podHash, operator: 'Exists' as const }];
  const refs = analysesOf(rollout).flatMap(({ analysis }) => templatesOf(analysis));
  const [runs, experiments, templates] = await Promise.all([
    reads.list<AnalysisRun>(argoKinds.analysisRun, {
      namespace,
      labelSelector: selectorString({ matchLabels, matchExpressions }),
    }),
    readExperiments(reads, rollout),
    readTemplates(reads, scope, namespace, refs),
  ]);
  return {
    runs: runs.filter((run) => isControlledBy(run, rollout)),
    experiments: experiments.filter((experiment) => isControlledBy(experiment, rollout)),
    templates,
  };
}
