import { isFinished } from '../../../shared/analysis/run.ts';
import type { Built, TemplateRef } from '../../../shared/analysis/templates.ts';
import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kusionAnnotations, kusionLabels } from '../../../shared/api/kusionstack/names.ts';
import { progressingInfo } from '../../../shared/api/kusionstack/progressing-info.ts';
import type { StepRecord } from '../../../shared/api/kusionstack/run.ts';
import { describeVerdict, endRuns, startRun, verdictOn } from '../../../shared/delivery/analysis-gate.ts';
import { shortHash } from '../../../shared/delivery/names.ts';
import { controllerOf, controllerReference, type KubeObject } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { secondsAfter } from '../../../shared/plan/time.ts';
import { completing, hookRecord, stoppedBy, withHook, withOutcome } from './hooks.ts';
import { type Pass, recordOf, reporting, stop, type Turn, withStatus, type Work } from './pass.ts';

/** The gate's record is among the step's webhooks, under this name. Stored in clusters: never change it. */
export const GATE_NAME = 'towpath.dev/analysis';

/** The reason of the one error that also pauses the run, so that `continue` can overrule it. */
const INCONCLUSIVE = 'AnalysisInconclusive';

export const ANALYSIS_FAILED = 'AnalysisFailed';

/** Templates are not watched. */
const RECHECK_SECONDS = 30;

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
  const starts = (pass.run.spec?.batch?.batches ?? []).map(({ properties }) => start(pass, {}, properties));
  return starts.flatMap((each) => (each.ok || each.mayPass ? [] : each.problem))[0];
}

/** Keeps a batch waiting until an AnalysisRun made for it has succeeded. */
export function passGate(pass: Pass, properties?: Record<string, string>): Turn {
  const record = hookRecord(pass, 'PostBatchStepHook', GATE_NAME);
  if (gateTemplatesOf(pass.run).length === 0 || record.state === 'Completed') return { pass };
  const awaiting = (work: Work): Turn => ({ pass: withHook(pass, record), work });

  const step = recordOf(pass, 'batch');
  const name = analysisName(pass, step);
  const waitingFor = `the verdict of AnalysisRun ${name}`;
  const found = pass.analysis?.runs.find(({ metadata }) => metadata.name === name);
  if (!found) {
    const starting = start(pass, step, properties);
    if (starting.ok) return awaiting({ writes: starting.value, waitingFor });
    if (!starting.mayPass) return awaiting(stop(starting.problem));
    return awaiting({ waitingFor: starting.problem, wakeAt: secondsAfter(pass.now, RECHECK_SECONDS) });
  }
  const verdict = verdictOn(found);
  if (!isFinished(verdict.phase)) return awaiting({ waitingFor });

  const message = describeVerdict(name, verdict);
  if (verdict.phase === 'Successful')
    return { pass: completing(pass, withOutcome(record, { code: 'OK', message })) };
  const reason = verdict.phase === 'Inconclusive' ? INCONCLUSIVE : ANALYSIS_FAILED;
  const judged = reason === INCONCLUSIVE ? withStatus(pass, { phase: 'Paused' }) : pass;
  return stoppedBy(
    reporting(judged, reason, message, 'Warning'),
    withOutcome(record, { code: 'Error', reason, message }),
  );
}

export const isInconclusive = ({ status }: Pass): boolean => status.error?.reason === INCONCLUSIVE;

/** Lets the batch through on a person's word. */
export const withGateOverruled = (pass: Pass): Pass =>
  withStatus(completing(pass, hookRecord(pass, 'PostBatchStepHook', GATE_NAME)), { error: undefined });

function start(pass: Pass, step: StepRecord, properties = {}): Built<Write[]> {
  const { run, analysis } = pass;
  const blame = (problem: string) => `the analysis gate: ${problem}`;
  if (!analysis)
    return { ok: false, problem: blame('it needs the analysis controller, which is not enabled') };
  const { index = 0 } = step;
  const { namespace = '', uid } = run.metadata;
  const facts = {
    rollout: controllerOf(run)?.name,
    run: run.metadata.name,
    namespace,
    batch: String(index + 1),
  };
  const args = Object.entries({ ...facts, ...properties }).map(([name, value]) => ({ name, value }));
  const metadata = {
    name: analysisName(pass, step),
    labels: { [kusionLabels.run]: uid },
    annotations: progressingInfo(run, { batch: { currentBatchIndex: index } }),
    ownerReferences: [controllerReference(kusionKinds.run, run)],
  };
  const reason = `create AnalysisRun ${metadata.name}, to judge batch ${index + 1}`;
  const started = startRun(
    { namespace, refs: gateTemplatesOf(run), args, isAwaited: true },
    analysis.templates,
    {
      metadata,
      owner: [kusionKinds.run, run],
      instanceId: analysis.instanceId,
      reason,
    },
  );
  return started.ok ? started : { ...started, problem: blame(started.problem) };
}

/** Stops the analyses that a skip or a cancel has left running. */
export function endIdleGates(pass: Pass): Write[] {
  const { phase, batchStatus } = pass.status;
  const step = batchStatus.records[batchStatus.currentBatchIndex];
  return endRuns(pass.analysis?.runs ?? [], step && phase !== 'Canceling' ? [analysisName(pass, step)] : []);
}
