import { doubtAbout, isFinished } from '../../shared/analysis/run.ts';
import { runSpecFor } from '../../shared/analysis/templates.ts';
import type { AnalysisRun, AnalysisRunSpec } from '../../shared/api/argo/analysis.ts';
import type { ExperimentAnalysis, ExperimentRunStatus } from '../../shared/api/argo/experiment.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { argoLabels } from '../../shared/api/argo/names.ts';
import type { Parsed } from '../../shared/api/parse.ts';
import { create } from '../../shared/runtime/writes.ts';
import { fillPlaceholders } from './placeholders.ts';
import { childMeta, childName, type Part, refusalOf, type Trial } from './trial.ts';

export interface AnalysisPart extends Part {
  /** Its phase is empty until the run has been seen. */
  status: ExperimentRunStatus;
}

export const runOf = ({ runs }: Trial, { analysisRun }: ExperimentRunStatus): AnalysisRun | undefined =>
  runs.own.find(({ metadata }) => metadata.name === analysisRun);

export const stateOf = ({ status }: AnalysisRun) => ({
  phase: status?.phase || 'Pending',
  message: status?.message,
});

/** Starts one analysis once the pods are available, and follows it. */
export function runAnalysis(trial: Trial, analysis: ExperimentAnalysis): AnalysisPart {
  const { name, requiredForCompletion } = analysis;
  const before = trial.status.analysisRuns?.find((each) => each.name === name);
  const status = before ?? { name, analysisRun: '', phase: '' };
  const report = (changes: Partial<ExperimentRunStatus>) => ({
    writes: [],
    status: { ...status, ...changes },
  });
  const fail = (message: string) => report({ phase: 'Error', message: `Analysis '${name}': ${message}` });
  if (isFinished(status.phase)) return report({});

  const run = runOf(trial, status);
  if (run) {
    const doubt = requiredForCompletion && doubtAbout(run);
    if (!doubt) return report(stateOf(run));
    return report({ phase: 'Inconclusive', message: `Required analysis '${name}' ${doubt}` });
  }
  if (status.phase) return fail(`AnalysisRun ${status.analysisRun} was deleted before its verdict`);

  // Built even before it is due, so that a mistake shows without waiting for the pods.
  const spec = specFor(trial, analysis);
  if (!spec.ok) return fail(spec.problem);
  if (!trial.status.availableAt) return report({});

  // The name is saved before the run is made. After a crash, that tells this run from an earlier attempt's.
  const free = freeName(trial, analysis);
  if (status.analysisRun !== free) return report({ analysisRun: free });
  const object = { metadata: metadataFor(trial, free), spec: spec.value };
  const writes = create(argoKinds.analysisRun, object, { reason: `create AnalysisRun ${free}` });
  const refusal = refusalOf(trial, writes);
  return refusal ? fail(refusal) : { writes, status };
}

function specFor(trial: Trial, analysis: ExperimentAnalysis): Parsed<AnalysisRunSpec> {
  const args = fillPlaceholders(trial, analysis.args ?? []);
  if (!args.ok) return args;
  const { metadata, spec } = trial.experiment;
  const { dryRun, measurementRetention } = spec;
  return runSpecFor(
    { namespace: metadata.namespace ?? '', refs: [analysis], args: args.value, dryRun, measurementRetention },
    trial.analysisTemplates,
  );
}

function freeName(trial: Trial, analysis: ExperimentAnalysis): string {
  const siblings = (trial.experiment.spec.analyses ?? []).filter((other) => other !== analysis);
  const taken = new Set([
    ...trial.runs.all.map(({ name }) => name),
    ...siblings.map(({ name }) => childName(trial, name)),
  ]);
  const base = childName(trial, analysis.name);
  let name = base;
  for (let clashes = 1; taken.has(name); clashes++) name = `${base}.${clashes}`;
  return name;
}

function metadataFor(trial: Trial, name: string) {
  const { metadata, spec } = trial.experiment;
  const { labels, annotations } = spec.analysisRunMetadata ?? {};
  const instanceId = metadata.labels?.[argoLabels.instanceId];
  return childMeta(trial, {
    name,
    labels: { ...labels, ...(instanceId && { [argoLabels.instanceId]: instanceId }) },
    annotations,
  });
}
