import { analysesOf } from '../../../shared/api/argo/rollout-analyses.ts';
import type { CanaryStep, CanaryStrategy } from '../../../shared/api/argo/rollout.ts';
import { parseDuration } from '../../../shared/api/duration.ts';
import { between, notNegative, type Problems, under } from '../../../shared/api/problems.ts';
import { specFor } from '../analysis/runs.ts';
import type { Observed } from '../snapshot.ts';
import { canaryOf, lastWeightIn, maxWeightOf, stepsOf } from '../strategies/steps.ts';

/** Builds every run that the Rollout could ask for, so that a mistake shows before an update depends on it. */
export function* analysisProblems(observed: Observed): Problems {
  const { rollout, trials } = observed;
  const sources = { rollout, hashes: { Stable: 'stable', Latest: 'latest' }, statusPlaceholder: '1' };
  for (const { field, analysis, isAwaited } of analysesOf(rollout)) {
    if (!analysis.templates?.length) continue;
    const spec = specFor(analysis, sources, trials.templates, isAwaited);
    if (!spec.ok && !spec.mayPass) yield `${field}: ${spec.problem}`;
  }

  const steps = stepsOf(observed);
  for (const [index, { experiment }] of steps.entries()) {
    const room = maxWeightOf(observed) - lastWeightIn(steps.slice(0, index));
    if (experiment)
      yield* under(
        `canary.steps[${index}].experiment`,
        experimentProblems(experiment, canaryOf(observed), room),
      );
  }
}

function* experimentProblems(
  { templates, duration }: NonNullable<CanaryStep['experiment']>,
  { trafficRouting: routing }: CanaryStrategy,
  room: number,
): Problems {
  if (templates.length === 0) yield 'templates: must not be empty';
  if (duration && !((parseDuration(duration) ?? 0) > 0))
    yield `duration: must be a duration such as 30m, but is ${JSON.stringify(duration)}`;
  let weightLeft = room;
  for (const [index, { specRef, weight, replicas }] of templates.entries()) {
    const path = `templates[${index}]`;
    if (specRef !== 'stable' && specRef !== 'canary') yield `${path}.specRef: must be stable or canary`;
    yield* under(path, notNegative({ replicas }));
    if (weight === undefined) continue;
    if (!(routing?.alb ?? routing?.istio ?? routing?.smi ?? routing?.plugins)) {
      yield `${path}.weight: needs ALB, Istio, SMI or Gateway API`;
    }
    yield* between(`${path}.weight`, weight, 0, weightLeft);
    weightLeft -= weight;
  }
}
