import type { Built } from '../../../shared/analysis/templates.ts';
import { fnv1a } from '../../../shared/api/fnv.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { shipperLabels } from '../../../shared/api/shipper/names.ts';
import { startRun } from '../../../shared/delivery/analysis-gate.ts';
import { fitName } from '../../../shared/delivery/names.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import type { TargetedRelease } from '../lineage.ts';
import { ownerReference } from '../members/anchor.ts';
import type { Analysis } from '../snapshot.ts';
import type { StepVisit, AdvanceRule } from './annotations.ts';
import type { StepInForce } from './course.ts';

const KEPT_FOR_SECONDS = 7 * 24 * 3600;

/** A Release that is tried again has the same name, so its uid is part of the run's. */
export const runName = ({ name, release }: TargetedRelease, { step, visit }: StepVisit): string =>
  fitName(name, `-${step}-${fnv1a(`${release.metadata.uid}/${visit}`).toString(36)}`);

export function startAnalysis(
  name: string,
  { templates: refs, args = [], dryRun }: NonNullable<AdvanceRule['analysis']>,
  { application, course, analysis }: { application: KubeObject; course: StepInForce; analysis: Analysis },
): Built<Write[]> {
  const { namespace = '' } = application.metadata;
  const facts = Object.entries({
    application: application.metadata.name,
    namespace,
    release: course.head.name,
    incumbent: course.incumbent?.name ?? '',
  }).map(([name, value]) => ({ name, value }));
  const ttlStrategy = { secondsAfterCompletion: KEPT_FOR_SECONDS };
  const metadata = {
    name,
    // Not the Release's, or an abort would take the evidence away.
    ownerReferences: [ownerReference(shipperKinds.application, application)],
    labels: {
      [shipperLabels.application]: application.metadata.name,
      [shipperLabels.release]: course.head.name,
    },
  };
  return startRun(
    { namespace, refs, args: [...facts, ...args], dryRun, ttlStrategy, isAwaited: true },
    analysis.templates,
    {
      metadata,
      owner: [shipperKinds.application, application],
      instanceId: analysis.instanceId,
      reason: `judge step ${course.index} with AnalysisRun ${name}`,
    },
  );
}
