import { runSpecFor } from '../../../shared/analysis/templates.ts';
import type { AnalysisRun } from '../../../shared/api/argo/analysis.ts';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { argoAnnotations, argoLabels } from '../../../shared/api/argo/names.ts';
import { templatesOf } from '../../../shared/api/argo/rollout-analyses.ts';
import type { RolloutAnalysis } from '../../../shared/api/argo/rollout.ts';
import type { Parsed } from '../../../shared/api/parse.ts';
import type { ObjectSet } from '../../../shared/kube/object-set.ts';
import { controllerReference } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/runtime/controller.ts';
import { create } from '../../../shared/runtime/writes.ts';
import type { Release } from '../release.ts';
import { stepIndex } from '../strategies/steps.ts';
import { resolveArguments, type Sources } from './arguments.ts';
import type { Slot } from './slots.ts';

export const sourcesOf = ({ rollout, status, stable, current }: Release): Sources => ({
  rollout: { ...rollout, status },
  hashes: { Stable: stable?.hash ?? '', Latest: current.hash },
});

export function specFor(
  analysis: RolloutAnalysis,
  sources: Sources,
  templates: ObjectSet,
): Parsed<AnalysisRun['spec']> {
  const args = resolveArguments(analysis.args, sources);
  if (!args.ok) return args;
  const { dryRun, measurementRetention } = analysis;
  const namespace = sources.rollout.metadata.namespace ?? '';
  return runSpecFor(
    { namespace, refs: templatesOf(analysis), args: args.value, dryRun, measurementRetention },
    templates,
  );
}

/** Creates the run that the status has named, if it is not there. */
export function createRun(release: Release, { type, analysis, record, run }: Slot): Parsed<Write[]> {
  if (!record || run) return { ok: true, value: [] };
  const { rollout, current, selector, trials } = release;
  const spec = specFor(analysis, sourcesOf(release), trials.templates);
  if (!spec.ok) return spec;

  const instanceId = rollout.metadata.labels?.[argoLabels.instanceId];
  const metadata = {
    name: record.name,
    namespace: rollout.metadata.namespace,
    ownerReferences: [controllerReference(argoKinds.rollout, rollout)],
    labels: {
      ...analysis.analysisRunMetadata?.labels,
      ...selector.matchLabels,
      [argoLabels.podHash]: current.hash,
      'rollout-type': type,
      ...(type === 'Step' && { 'step-index': String(stepIndex(release)) }),
      ...(instanceId && { [argoLabels.instanceId]: instanceId }),
    },
    annotations: {
      ...analysis.analysisRunMetadata?.annotations,
      [argoAnnotations.revision]: String(current.revision),
    },
  };
  const reason = `create ${type} analysis run ${record.name}`;
  return { ok: true, value: create(argoKinds.analysisRun, { metadata, spec: spec.value }, { reason }) };
}
