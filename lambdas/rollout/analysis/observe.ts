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

/** On a Rollout that has or may have runs or Experiments. It outlasts the spec that asked for them. */
export const HAS_TRIALS = 'towpath.dev/has-analysis';

/** A Rollout's own AnalysisRuns and Experiments, and the templates it names. */
export interface Trials {
  runs: AnalysisRun[];
  experiments: Experiment[];
  templates: Templates;
}

const hasExperimentStep = ({ spec }: Rollout) =>
  spec.strategy?.canary?.steps?.some((step) => step.experiment);

const asksForTrials = (rollout: Rollout) => analysesOf(rollout).length > 0 || hasExperimentStep(rollout);

export const hasTrials = (rollout: Rollout, { runs, experiments }: Trials): boolean =>
  asksForTrials(rollout) || runs.length + experiments.length > 0;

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
    reads.list<Experiment>(argoKinds.experiment, { namespace, labelSelector: argoLabels.podHash }),
    readTemplates(reads, scope, namespace, refs),
  ]);
  return {
    runs: runs.filter((run) => isControlledBy(run, rollout)),
    experiments: experiments.filter((experiment) => isControlledBy(experiment, rollout)),
    templates,
  };
}
