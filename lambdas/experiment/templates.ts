import { isFinished } from '../../shared/analysis/run.ts';
import type { ExperimentTemplate, TemplateStatus } from '../../shared/api/argo/experiment.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { argoLabels } from '../../shared/api/argo/names.ts';
import type { ReplicaSet } from '../../shared/api/core.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { controllerOf, type Kind, type Meta, type NewObject, timestamp } from '../../shared/kube/object.ts';
import { earliest, secondsAfter } from '../../shared/plan/time.ts';
import { create, patch } from '../../shared/plan/writes.ts';
import {
  deadlineSeconds,
  lastingRefusalOf,
  normal,
  type Part,
  RECHECK_SECONDS,
  type Trial,
} from './trial.ts';
import {
  type ExperimentWorkload,
  factsOf,
  hashOf,
  hasTraffic,
  replicaSetFor,
  resize,
  serviceFor,
  sizeOf,
  workloadOf,
} from './workload.ts';

export interface TemplatePart extends Part {
  status: TemplateStatus;
}

type Provision = Part & { error?: string };

const COUNTS = ['replicas', 'readyReplicas', 'availableReplicas'] as const;

/** Brings one template's pods and Service up, and says how far they have got. */
export function runTemplate(trial: Trial, template: ExperimentTemplate): TemplatePart {
  const { name, replicas = 1 } = template;
  const { now, experiment } = trial;
  const workload = workloadOf(trial, name);
  const before = trial.status.templateStatuses?.find((each) => each.name === name);
  const facts = { ...before, name, ...factsOf(workload) };
  if (isFinished(before?.status)) return { writes: [], status: facts };

  const { error, ...part } = provide(trial, template, workload);
  // A write that is still ours to make means that nobody has been waiting for the cluster. The countdown
  // starts again, so that our own downtime never counts.
  const isMoving = part.writes.length > 0 || COUNTS.some((count) => before?.[count] !== facts[count]);
  const entry = (status: string, message?: string) => {
    const since = isMoving || status !== before?.status ? undefined : before.lastTransitionTime;
    return { ...facts, status, message, lastTransitionTime: since ?? timestamp(now) };
  };

  const failure = error ?? lastingRefusalOf(trial, part.writes);
  if (failure) return { writes: [], status: entry('Error', failure) };
  const missing = replicas - provenPods(workload.replicaSet, before);
  const isExposed = !template.service || facts.podTemplateHash === hashOf(workload.replicaSet);
  if (workload.replicaSet && missing <= 0 && isExposed) return { ...part, status: entry('Running') };

  const status = entry('Progressing', part.waitingFor && `Waiting for ${part.waitingFor}`);
  const seconds = deadlineSeconds(experiment.spec);
  const deadline = secondsAfter(status.lastTransitionTime, seconds);
  const waitingFor =
    part.waitingFor ??
    `${missing} more ${missing === 1 ? 'pod' : 'pods'} of template ${name} to be available`;
  if (deadline <= now && !isMoving) {
    const message = `Template '${name}' made no progress for ${seconds} seconds, waiting for ${waitingFor}`;
    return { writes: [], status: entry('Failed', message) };
  }
  return { ...part, status, waitingFor, wakeAt: earliest(part.wakeAt, deadline) };
}

/** A status that lags the spec may keep a template Running, but never makes it so. */
function provenPods(replicaSet: ReplicaSet | undefined, before?: TemplateStatus): number {
  if (!replicaSet) return 0;
  const { observedGeneration = 0, availableReplicas = 0 } = replicaSet.status ?? {};
  const isCurrent = observedGeneration >= (replicaSet.metadata.generation ?? 0);
  return isCurrent || before?.status === 'Running' ? Math.min(sizeOf(replicaSet), availableReplicas) : 0;
}

function provide(trial: Trial, template: ExperimentTemplate, workload: ExperimentWorkload): Provision {
  const { replicaSet, service } = workload;
  if (!replicaSet)
    return make(trial, kinds.replicaSet, replicaSetFor(trial, template), trial.replicaSets.all);

  const floor = hasTraffic(trial, workload) ? sizeOf(replicaSet) : 0;
  const sizing = resize(trial, replicaSet, Math.max(template.replicas ?? 1, floor));
  if (sizing.length > 0 || !template.service) return { writes: sizing };

  if (service) {
    const selector = { [argoLabels.podHash]: hashOf(replicaSet) };
    const reason = `point Service ${service.metadata.name} at ${replicaSet.metadata.name}`;
    return { writes: patch(kinds.service, service, { spec: { selector } }, { reason }) };
  }
  const wanted = serviceFor(trial, template, replicaSet);
  if (wanted) return make(trial, kinds.service, wanted, trial.services.all);
  return {
    writes: [],
    error: `Template '${template.name}' asks for a Service, but its containers declare no ports`,
  };
}

/** A name that an Experiment holds is worth waiting for: the one before this may still be winding down. */
function make(trial: Trial, kind: Kind, object: NewObject, existing: Meta[]): Provision {
  const what = `${kind.kind} ${object.metadata.name}`;
  const holder = existing.find(({ name }) => name === object.metadata.name);
  if (!holder) {
    const events = [normal(trial, `New${kind.kind}Created`, `Created ${what}`)];
    return { writes: create(kind, object, { reason: `create ${what}`, events }) };
  }
  if (holder.deletionTimestamp || controllerOf({ metadata: holder })?.kind === argoKinds.experiment.kind) {
    const wakeAt = secondsAfter(trial.now, RECHECK_SECONDS);
    return { writes: [], wakeAt, waitingFor: `the name of ${what} to be free` };
  }
  return { writes: [], error: `${what} already exists and does not belong to this Experiment` };
}
