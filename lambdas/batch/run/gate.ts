import { checksOf } from '../../../shared/analysis/checks.ts';
import { doubtAbout, isFinished } from '../../../shared/analysis/run.ts';
import { runSpecFor, type TemplateRef } from '../../../shared/analysis/templates.ts';
import type { AnalysisRunSpec } from '../../../shared/api/argo/analysis.ts';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { argoLabels } from '../../../shared/api/argo/names.ts';
import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kusionAnnotations, kusionLabels } from '../../../shared/api/kusionstack/names.ts';
import { progressingInfo } from '../../../shared/api/kusionstack/progressing-info.ts';
import type { StepRecord } from '../../../shared/api/kusionstack/run.ts';
import type { Parsed } from '../../../shared/api/parse.ts';
import { shortHash } from '../../../shared/install/name.ts';
import { controllerOf, controllerReference, type KubeObject } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/runtime/controller.ts';
import { create, patch } from '../../../shared/runtime/writes.ts';
import { complete, hookRecord, noteOutcome } from './hooks.ts';
import { type Hold, type Pass, report, stop } from './pass.ts';

/** The gate's record is among the step's webhooks, under this name. Stored in clusters: never change it. */
export const GATE_NAME = 'towpath.dev/analysis';

export function gateTemplatesOf({ metadata: { annotations = {} } }: KubeObject): TemplateRef[] {
  const refsIn = (annotation: string, clusterScope: boolean) =>
    (annotations[annotation]?.split(',') ?? []).map((name) => ({ templateName: name.trim(), clusterScope }));
  return [
    ...refsIn(kusionAnnotations.analysisTemplate, false),
    ...refsIn(kusionAnnotations.clusterAnalysisTemplate, true),
  ];
}

/** Each retry measures afresh. The name is short enough for the labels of a Job. */
function analysisName({ run: { metadata } }: Pass, { index = 0, webhooks }: StepRecord): string {
  const failures = webhooks?.find(({ name }) => name === GATE_NAME)?.failureCount ?? 0;
  const prefix = metadata.name.slice(0, 40).replace(/[.-]+$/, '');
  return `${prefix}-${shortHash(metadata.uid).slice(0, 5)}-${index + 1}-${failures + 1}`;
}

/** Why the run's gate could never open. Asked before any pod is updated. */
export function gateProblem(pass: Pass): string | undefined {
  if (gateTemplatesOf(pass.run).length === 0) return undefined;
  const specs = (pass.run.spec?.batch?.batches ?? []).map(({ properties }) => specFor(pass, 0, properties));
  return specs.find((spec) => !spec.ok)?.problem;
}

/** Holds a batch until an AnalysisRun made for it has succeeded. */
export function passGate(
  pass: Pass,
  step: StepRecord,
  properties?: Record<string, string>,
): Hold | undefined {
  if (gateTemplatesOf(pass.run).length === 0) return undefined;
  const record = hookRecord(pass, step, 'PostBatchStepHook', GATE_NAME);
  if (record.state === 'Completed') return undefined;

  const name = analysisName(pass, step);
  const waitingFor = `the verdict of AnalysisRun ${name}`;
  const found = pass.analysis?.runs.find(({ metadata }) => metadata.name === name);
  if (!found) {
    const spec = specFor(pass, step.index ?? 0, properties);
    return spec.ok ? { writes: start(pass, name, spec.value), waitingFor } : stop(spec.problem);
  }
  const { phase, message: detail } = found.status ?? {};
  if (!isFinished(phase)) return { waitingFor };

  const doubt = doubtAbout(found);
  const message = `AnalysisRun ${name} ${doubt ?? `is ${phase}`}${detail ? `: ${detail}` : ''}`;
  if (phase === 'Successful' && !doubt) {
    noteOutcome(record, { code: 'OK', message });
    return complete(pass, record);
  }
  report(pass, 'AnalysisFailed', message, 'Warning');
  record.state = 'OnHold';
  return { error: noteOutcome(record, { code: 'Error', reason: 'AnalysisFailed', message }) };
}

function specFor({ run, analysis }: Pass, index: number, properties = {}): Parsed<AnalysisRunSpec> {
  const refuse = (problem: string) => ({ ok: false, problem: `the analysis gate: ${problem}` }) as const;
  if (!analysis) return refuse('it needs the analysis controller, which is not enabled');
  const { name, namespace = '' } = run.metadata;
  const values = {
    rollout: controllerOf(run)?.name,
    run: name,
    namespace,
    batch: String(index + 1),
    ...properties,
  };
  const args = Object.entries(values).map(([key, value]) => ({ name: key, value }));
  const spec = runSpecFor({ namespace, refs: gateTemplatesOf(run), args }, analysis.templates);
  if (!spec.ok) return refuse(spec.problem);

  const checks = checksOf(spec.value);
  const endless = (checks.ok ? checks.value : []).find(
    ({ limits }) => Math.min(limits.count, limits.consecutiveSuccessLimit) === Infinity,
  );
  return endless ? refuse(`the metric ${endless.name} would never end: give it a count`) : spec;
}

function start({ run, status, analysis }: Pass, name: string, spec: AnalysisRunSpec): Write[] {
  const { currentBatchIndex } = status.batchStatus;
  const instance = analysis?.instanceId && { [argoLabels.instanceId]: analysis.instanceId };
  const metadata = {
    name,
    namespace: run.metadata.namespace,
    labels: { [kusionLabels.run]: run.metadata.uid, ...instance },
    annotations: progressingInfo(run, { batch: { currentBatchIndex } }),
    ownerReferences: [controllerReference(kusionKinds.run, run)],
  };
  const reason = `create AnalysisRun ${name}, to judge batch ${currentBatchIndex + 1}`;
  return create(argoKinds.analysisRun, { metadata, spec }, { reason });
}

/** Stops the analyses that a skip or a cancel has left running. */
export function endIdleGates(pass: Pass): Write[] {
  const { phase, batchStatus } = pass.status;
  const step = batchStatus.records[batchStatus.currentBatchIndex];
  const awaited = step && phase !== 'Canceling' && analysisName(pass, step);
  return (pass.analysis?.runs ?? [])
    .filter(({ metadata, status }) => metadata.name !== awaited && !isFinished(status?.phase))
    .flatMap((idle) => {
      const reason = `terminate AnalysisRun ${idle.metadata.name}, whose verdict is no longer wanted`;
      return patch(argoKinds.analysisRun, idle, { spec: { terminate: true } }, { reason });
    });
}
