import { checksOf } from '../../../shared/analysis/checks.ts';
import { runSpecFor } from '../../../shared/analysis/templates.ts';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { argoLabels } from '../../../shared/api/argo/names.ts';
import { fnv1a } from '../../../shared/api/fnv.ts';
import type { Parsed } from '../../../shared/api/parse.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { shipperLabels } from '../../../shared/api/shipper/names.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/runtime/controller.ts';
import { create } from '../../../shared/runtime/writes.ts';
import type { Version } from '../lineage.ts';
import { ownerReference } from '../members/anchor.ts';
import type { Analysis } from '../snapshot.ts';
import type { Progress, Rule } from './annotations.ts';
import type { Course } from './course.ts';

const KEPT_FOR_SECONDS = 7 * 24 * 3600;

/** A Release that is tried again has the same name, so its uid is part of the run's. */
export const runName = ({ name, release }: Version, { step, visit }: Progress): string =>
  `${name}-${step}-${fnv1a(`${release.metadata.uid}/${visit}`).toString(36)}`;

export function startRun(
  name: string,
  { templates: refs, args = [], dryRun }: NonNullable<Rule['analysis']>,
  { application, course, analysis }: { application: KubeObject; course: Course; analysis: Analysis },
): Parsed<Write[]> {
  const { namespace = '' } = application.metadata;
  const facts = Object.entries({
    application: application.metadata.name,
    namespace,
    release: course.head.name,
    incumbent: course.incumbent?.name ?? '',
  }).map(([name, value]) => ({ name, value }));
  const ttlStrategy = { secondsAfterCompletion: KEPT_FOR_SECONDS };
  const spec = runSpecFor(
    { namespace, refs, args: [...facts, ...args], dryRun, ttlStrategy },
    analysis.templates,
  );
  if (!spec.ok) return spec;
  const checks = checksOf(spec.value);
  const endless =
    checks.ok &&
    checks.value.find(({ limits }) => Math.min(limits.count, limits.consecutiveSuccessLimit) === Infinity);
  if (endless) return { ok: false, problem: `metric ${endless.name} never ends: give it a count` };

  const metadata = {
    name,
    namespace,
    // Not the Release's, or an abort would take the evidence away.
    ownerReferences: [ownerReference(shipperKinds.application, application)],
    labels: {
      [shipperLabels.application]: application.metadata.name,
      [shipperLabels.release]: course.head.name,
      ...(analysis.instanceId && { [argoLabels.instanceId]: analysis.instanceId }),
    },
  };
  const reason = `judge step ${course.index} with AnalysisRun ${name}`;
  return { ok: true, value: create(argoKinds.analysisRun, { metadata, spec: spec.value }, { reason }) };
}
