import { argoAnnotations, argoLabels } from '../../../shared/api/argo/names.ts';
import { managedServices } from '../../../shared/api/argo/rollout-references.ts';
import { notNegative, type Problems, under } from '../../../shared/api/problems.ts';
import { matchesSelector } from '../../../shared/api/selector.ts';
import { lanesOf } from '../../../shared/traffic/lanes.ts';
import { routers } from '../../../shared/traffic/routers.ts';
import { roleMetadata } from '../revisions/ephemeral-metadata.ts';
import type { Observed } from '../snapshot.ts';
import { serviceNamed } from '../strategies/services.ts';
import { analysisProblems } from './analysis.ts';
import { oddities } from './oddities.ts';
import { blueGreenProblems, canaryProblems } from './strategy.ts';

/** The first reason why the Rollout cannot be carried out, starting with the field at fault. */
export function validate(observed: Observed): string | undefined {
  const [first] = under('spec', specProblems(observed));
  return first;
}

/** What is odd but harmless, such as a field with no effect. Each starts with its field, and stops nothing. */
export function warningsFor(observed: Observed): string[] {
  return [...under('spec', oddities(observed))];
}

function* specProblems(observed: Observed): Problems {
  const { rollout, selector, template } = observed;
  const { replicas, minReadySeconds = 0, revisionHistoryLimit, progressDeadlineSeconds = 600 } = rollout.spec;
  yield* notNegative({ replicas, minReadySeconds, revisionHistoryLimit });
  if (progressDeadlineSeconds <= minReadySeconds) {
    yield `progressDeadlineSeconds: must be more than minReadySeconds (${minReadySeconds})`;
  }
  if (!matchesSelector(selector, template.metadata?.labels)) {
    yield 'selector: does not match the labels of the pod template';
  }

  const { canary, blueGreen } = rollout.spec.strategy ?? {};
  if (Boolean(canary) === Boolean(blueGreen)) yield 'strategy: must have exactly one of canary and blueGreen';
  if (canary) yield* under('strategy.canary', canaryProblems(canary, rollout.spec));
  if (blueGreen) yield* under('strategy.blueGreen', blueGreenProblems(blueGreen, rollout.spec));
  yield* ephemeralLabelProblems(observed);
  yield* under('strategy', serviceProblems(observed));
  yield* under('strategy', analysisProblems(observed));

  for (const routing of lanesOf(rollout)) {
    const problem = routers.problem(routing, observed.objects);
    if (problem) yield `strategy.canary.trafficRouting.${problem}`;
  }
}

/** Changing a label that the selector reads would take the pods away from their ReplicaSet. */
function* ephemeralLabelProblems({ rollout, selector, template }: Observed): Problems {
  for (const { labels = {} } of Object.values(roleMetadata(rollout)).filter(Boolean)) {
    if (
      argoLabels.podHash in labels ||
      !matchesSelector(selector, { ...template.metadata?.labels, ...labels })
    ) {
      yield 'strategy: ephemeral metadata must not change a label that selects the pods';
    }
  }
}

function* serviceProblems(observed: Observed): Problems {
  const { rollout, template } = observed;
  const services = managedServices(rollout);
  const { candidate, promoted } = roleMetadata(rollout);
  const labelSets = [{}, candidate?.labels, promoted?.labels].map((role) => ({
    ...template.metadata?.labels,
    ...role,
  }));

  for (const { field, name } of services) {
    const service = serviceNamed(observed, name);
    const manager = service?.metadata.annotations?.[argoAnnotations.managedBy];
    const twin = services.find((other) => other.name === name && other.field !== field);
    if (twin) yield `${field}: must differ from ${twin.field}`;
    if (!service) yield `${field}: Service "${name}" not found`;
    if (manager && manager !== rollout.metadata.name) {
      yield `${field}: Service "${name}" is managed by Rollout "${manager}"`;
    }
    for (const [key, value] of Object.entries(service?.spec.selector ?? {})) {
      if (key !== argoLabels.podHash && !labelSets.some((labels) => labels[key] === value)) {
        yield `${field}: Service "${name}" selects ${key}=${value}, which the pod template does not have`;
      }
    }
  }
}
