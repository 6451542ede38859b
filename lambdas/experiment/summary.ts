import { isFinished } from '../../shared/analysis/run.ts';
import type { Experiment } from '../../shared/api/argo/experiment.ts';
import { summarizeTrial, type Summary } from '../../shared/delivery/summary.ts';
import { controllerOf } from '../../shared/kube/object.ts';

export function summarizeExperiment(object: Experiment): Summary {
  const { spec, status = {} } = object;
  const available = (status.templateStatuses ?? []).reduce((sum, each) => sum + each.availableReplicas, 0);
  const wanted = spec.templates.reduce((sum, { replicas = 1 }) => sum + replicas, 0);
  const summary = summarizeTrial(object);
  const isInvalid = status.conditions?.some(({ type }) => type === 'InvalidSpec');
  return {
    ...summary,
    state: isInvalid ? 'failed' : summary.state,
    pods: isFinished(status.phase) ? undefined : `${available}/${wanted}`,
    next: summary.state === 'failed' && !controllerOf(object) ? [{ verb: 'retry' }] : [],
  };
}
