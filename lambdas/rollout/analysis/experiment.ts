import { isFinished } from '../../../shared/analysis/run.ts';
import type { Experiment } from '../../../shared/api/argo/experiment.ts';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { argoAnnotations, argoLabels } from '../../../shared/api/argo/names.ts';
import type { CanaryStep } from '../../../shared/api/argo/rollout.ts';
import type { Parsed } from '../../../shared/api/parse.ts';
import { controllerReference } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { create } from '../../../shared/plan/writes.ts';
import { WEIGHTED_TEMPLATES } from '../../../shared/traffic/experiment-record.ts';
import type { Split } from '../../../shared/traffic/router.ts';
import { currentStep, stepIndex } from '../strategies/steps.ts';
import { normal, type Update } from '../update.ts';
import { resolveArguments } from './arguments.ts';
import { isAttempt } from './names.ts';
import { sourcesOf } from './runs.ts';

type ExperimentStep = NonNullable<CanaryStep['experiment']>;

/** What follows the Rollout's name in its Experiment's. */
export const experimentEnding = (update: Update): string =>
  `-${update.current.hash}-${update.current.revision}-${stepIndex(update)}`;

/** The name in the status, if it is for this step of this revision. Argo may have put another hash in it. */
export function experimentName(update: Update): string | undefined {
  const name = update.status.canary?.currentExperiment;
  const [, revision, step] = name?.slice(update.rollout.metadata.name.length + 1).split('-') ?? [];
  const isForThisStep =
    (Number(revision) === update.current.revision && Number(step) === stepIndex(update)) ||
    isAttempt(update, 'experiment', experimentEnding(update), name);
  return currentStep(update)?.experiment && isForThisStep ? name : undefined;
}

export function currentExperiment(update: Update): Experiment | undefined {
  const name = experimentName(update);
  return update.trials.experiments.find(({ metadata }) => metadata.name === name);
}

/** The weighted templates that can carry their share now. */
export function experimentRoutes(update: Update): Split['experiments'] {
  const experiment = currentExperiment(update);
  if (!experiment || isFinished(experiment.status?.phase) || experiment.spec.terminate) return [];
  return (currentStep(update)?.experiment?.templates ?? []).flatMap(({ name, weight, replicas = 1 }) => {
    const live = experiment.status?.templateStatuses?.find((template) => template.name === name);
    const hasPods = (live?.availableReplicas ?? 0) >= Math.max(replicas, 1);
    if (!weight || !hasPods || !live?.serviceName || !live.podTemplateHash) return [];
    const template = experiment.spec.templates.find((each) => each.name === name)?.template;
    return [{ service: live.serviceName, hash: live.podTemplateHash, weight, template }];
  });
}

/** Creates the Experiment that the status has named, if it is not there. */
export function createExperiment(update: Update): Parsed<Write[]> {
  const { rollout, current } = update;
  const name = experimentName(update);
  const step = currentStep(update)?.experiment;
  if (!name || !step || currentExperiment(update)) return { ok: true, value: [] };

  const analyses = [];
  for (const analysis of step.analyses ?? []) {
    const args = resolveArguments(analysis.args, sourcesOf(update));
    if (!args.ok) return args;
    analyses.push({ ...analysis, args: args.value });
  }
  const weighted = step.templates.filter(({ weight, replicas = 1 }) => weight && replicas > 0);
  const experiment = {
    metadata: {
      name,
      namespace: rollout.metadata.namespace,
      ownerReferences: [controllerReference(argoKinds.rollout, rollout)],
      labels: { ...rollout.metadata.labels, [argoLabels.podHash]: current.hash },
      annotations: {
        [argoAnnotations.revision]: String(current.revision),
        ...(weighted.length > 0 && {
          [WEIGHTED_TEMPLATES]: JSON.stringify(weighted.map(({ name }) => name)),
        }),
      },
    },
    spec: {
      ...step,
      analyses,
      templates: step.templates.map((template) => templateFor(update, template)),
      progressDeadlineSeconds: rollout.spec.progressDeadlineSeconds,
    },
  };
  const events = [normal(rollout, 'ExperimentCreated', `Created Experiment ${name}`)];
  return {
    ok: true,
    value: create(argoKinds.experiment, experiment, { reason: `create Experiment ${name}`, events }),
  };
}

/** A copy of a live version's pods. The Experiment gives them a hash of their own. */
function templateFor({ current, stable = current }: Update, wanted: ExperimentStep['templates'][number]) {
  const { name, replicas, metadata = {}, service, weight } = wanted;
  const source = (wanted.specRef === 'stable' ? stable : current).replicaSet.spec;
  const selector = wanted.selector ?? source.selector;
  return {
    name,
    replicas,
    minReadySeconds: source.minReadySeconds,
    service: service ?? (weight === undefined ? undefined : {}),
    selector: { ...selector, matchLabels: { ...selector.matchLabels, ...metadata.labels } },
    template: {
      spec: source.template.spec,
      metadata: {
        ...source.template.metadata,
        labels: { ...source.template.metadata?.labels, ...metadata.labels },
        annotations: { ...source.template.metadata?.annotations, ...metadata.annotations },
      },
    },
  };
}
