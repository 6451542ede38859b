import { numaflowKinds } from '../../../shared/api/numaplane/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { controllerReference, isControlledBy, type Kind } from '../../../shared/kube/object.ts';
import { difference } from '../../../shared/plan/writes.ts';

// What the parts of the stand-in for Numaflow have in common. Each turns what it sees into moves.

export const watched = {
  services: numaflowKinds.service,
  pipelines: numaflowKinds.pipeline,
  vertices: numaflowKinds.vertex,
  statefulSets: kinds.statefulSet,
  pods: kinds.pod,
};

export type Sight = Record<keyof typeof watched, any[]>;

export type Move = { kind: Kind; object: any } & (
  { op: 'create' | 'delete' } | { op: 'patch'; patch: object; subresource?: 'status' }
);

export const NF = 'numaflow.numaproj.io/';
const FINALIZER = `${NF}controller`;

export function change(kind: Kind, object: any, field: 'spec' | 'status', value: object): Move[] {
  const changed = difference(object[field] ?? {}, value);
  const subresource = field === 'status' ? field : undefined;
  return changed ? [{ op: 'patch', kind, object, patch: { [field]: changed }, subresource }] : [];
}

export function annotate(kind: Kind, object: any, key: string, value: string | null): Move[] {
  if ((object.metadata.annotations?.[key] ?? null) === value) return [];
  return [{ op: 'patch', kind, object, patch: { metadata: { annotations: { [key]: value } } } }];
}

export function keepFinalizer(kind: Kind, object: any, isWanted: boolean): Move[] {
  const { finalizers = [] } = object.metadata;
  if (finalizers.includes(FINALIZER) === isWanted) return [];
  const others = finalizers.filter((each: string) => each !== FINALIZER);
  const metadata = { finalizers: isWanted ? [...others, FINALIZER] : others };
  return [{ op: 'patch', kind, object, patch: { metadata } }];
}

export const partOf = (kind: Kind, owner: any, name: string, labels: object) => ({
  name,
  namespace: owner.metadata.namespace,
  labels,
  ownerReferences: [controllerReference(kind, owner)],
});

export const ownedBy = (owner: any, all: any[]): any[] => all.filter((each) => isControlledBy(each, owner));

export type Fault = [reason: string, message: string];

export const condition = (type: string, fault?: Fault) => ({
  type,
  status: fault ? 'False' : 'True',
  reason: fault?.[0] ?? 'Successful',
  message: fault?.[1] ?? 'Successful',
});

export const isObserved = ({ metadata, status }: any) => status?.observedGeneration === metadata.generation;

export const isHealthy = (object: any): boolean =>
  object?.status?.conditions?.every(({ status }: any) => status === 'True') ?? false;

export const isAskedToPause = (object: any): boolean => object?.spec.lifecycle?.desiredPhase === 'Paused';

/** Of a pipeline or a vertex. */
export const serviceOf = ({ services }: Sight, { metadata, spec }: any) =>
  services.find(
    ({ metadata: { namespace, name } }) =>
      namespace === metadata.namespace && name === spec.interStepBufferServiceName,
  );
