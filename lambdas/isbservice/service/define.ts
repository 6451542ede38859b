import type { NumaflowObject } from '../../../shared/api/numaplane/numaflow.ts';
import type { ServiceRolloutSpec } from '../../../shared/api/numaplane/service-rollout.ts';
import type { NewMeta } from '../../../shared/kube/object.ts';
import { familyOf, reasonOf } from '../family.ts';
import { type Comparison, riskIn } from '../likeness.ts';
import { render } from '../render.ts';
import type { Risk } from '../risk.ts';
import type { Intent, Observed } from '../snapshot.ts';

export type ServiceIntent = Intent<ServiceRolloutSpec>;

export const defineService = ({ spec }: ServiceIntent, name: NewMeta) =>
  render(spec.interStepBufferService, 'isbsvc', name);

export const compareService = (intent: ServiceIntent, child: NumaflowObject): Comparison => ({
  child,
  live: child.spec,
  wanted: defineService(intent, child.metadata),
  normalize: (spec) => spec,
});

/** Whether a change empties the buffers. Without volumes, they last only as long as the servers' pods. */
export function emptiesBuffers({ spec }: NumaflowObject, risk: Risk): boolean {
  const { jetstream, redis } = spec as { jetstream?: object; redis?: { native?: object } };
  const servers = jetstream ?? redis?.native;
  return risk === 'recreate' || (risk === 'dataLoss' && !(servers && 'persistence' in servers));
}

/** The same, for the change that the service's rollout asks for, or has begun. */
export function willEmptyBuffers({ service, services }: Observed): boolean {
  if (!service) return false;
  const { promoted, recyclable } = familyOf(service.object, services);
  if (!promoted) return recyclable.some((each) => reasonOf(each) === 'delete-recreate');
  const { intent } = service;
  return intent !== undefined && emptiesBuffers(promoted, riskIn(compareService(intent, promoted), intent));
}
