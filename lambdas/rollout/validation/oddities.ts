import { analysesOf } from '../../../shared/api/argo/rollout-analyses.ts';
import type { CanaryStrategy } from '../../../shared/api/argo/rollout.ts';
import { type Problems, under } from '../../../shared/api/problems.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { unknownTemplateFields } from '../revisions/dry-run.ts';
import type { Observed } from '../snapshot.ts';
import { canaryOf } from '../strategies/steps.ts';
import { drainHold } from '../workload.ts';

/** What Argo releases without a word, though it does not do what its author meant. */
export function* oddities(observed: Observed): Problems {
  yield* workloadOddities(observed);
  for (const field of unknownTemplateFields(observed)) yield `${field}: unknown field, which has no effect`;
  for (const { field, analysis } of analysesOf(observed.rollout)) {
    if (!analysis.templates?.length) yield `strategy.${field}: has no effect, since it names no template`;
  }
  yield* under('strategy.canary', canaryOddities(canaryOf(observed)));
}

function* workloadOddities(observed: Observed): Problems {
  const { workloadRef, template } = observed.rollout.spec;
  if (!workloadRef) return;
  const { kind, scaleDown } = workloadRef;
  if (scaleDown && !['never', 'onsuccess', 'progressively'].includes(scaleDown)) {
    yield `workloadRef.scaleDown: has no effect, since ${JSON.stringify(scaleDown)} is not never, onsuccess or progressively`;
  } else if (scaleDown && scaleDown !== 'never' && kind !== kinds.deployment.kind) {
    yield 'workloadRef.scaleDown: has no effect, since only a Deployment is scaled down';
  }
  const hold = drainHold(observed);
  if (hold) yield `workloadRef.scaleDown: ${hold}`;

  // Go clients write an empty template back with null fields, which asks for nothing.
  const isEmpty = (value: unknown) => value === null || (Array.isArray(value) && value.length === 0);
  if (!Object.values(template?.spec ?? {}).every(isEmpty)) {
    yield 'template: has no effect, since workloadRef supplies the pod template';
  }
}

function* canaryOddities({ trafficRouting, pingPong, steps = [] }: CanaryStrategy): Problems {
  if (pingPong && !trafficRouting) {
    yield 'pingPong: has no effect on traffic without a router, though its Services follow the versions';
  }
  for (const [index, { setMirrorRoute }] of steps.entries()) {
    if (setMirrorRoute && !trafficRouting?.istio)
      yield `steps[${index}].setMirrorRoute: has no effect, since only Istio mirrors requests`;
  }
}
