import { argoAnnotations } from '../../../shared/api/argo/names.ts';
import { managedServices } from '../../../shared/api/argo/rollout-references.ts';
import type { ReplicaSet, Service } from '../../../shared/api/core.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { lookup } from '../../../shared/kube/object-set.ts';
import { lanesOf } from '../../../shared/traffic/lanes.ts';
import { type Pointer, servicePointer } from '../../../shared/traffic/pointer.ts';
import { routers } from '../../../shared/traffic/routers.ts';
import { podsOf } from '../pods.ts';
import { roleMetadata } from '../revisions/ephemeral-metadata.ts';
import type { Live } from '../snapshot.ts';
import { ownerOf, type Update } from '../update.ts';
import type { Version } from '../version.ts';

type Wiring = Pick<Live, 'rollout' | 'objects'>;

export function serviceNamed({ rollout, objects }: Wiring, name?: string): Service | undefined {
  if (!name) return undefined;
  return lookup<Service>(objects, { kind: kinds.service, namespace: rollout.metadata.namespace, name });
}

/** Absent if the Service does not exist, or belongs to another Rollout. */
export function pointerNamed(wiring: Wiring, name?: string): Pointer | undefined {
  const service = serviceNamed(wiring, name);
  const manager = service?.metadata.annotations?.[argoAnnotations.managedBy];
  if (!service || (manager && manager !== wiring.rollout.metadata.name)) return undefined;
  return servicePointer(service, ownerOf(wiring));
}

/** Names the fact that these pointers are where they are now. */
export const selectorsFact = (pointers: (Pointer | undefined)[]): string =>
  pointers
    .flatMap((pointer) => (pointer ? `${pointer.name} at ${pointer.hash ?? 'any'}` : []))
    .sort()
    .join(', ');

/** Admission may give pods labels and ports that their template lacks. */
const reaches = ({ pods }: Update, pointer: Pointer, { replicaSet }: Version, onAnyPort = false) =>
  pointer.selects(replicaSet.spec.template, { onAnyPort }) ||
  podsOf(pods, replicaSet).some((pod) => pointer.selects(pod, { onAnyPort }));

const servicePointers = (wiring: Wiring) =>
  managedServices(wiring.rollout).flatMap(({ name }) => pointerNamed(wiring, name) ?? []);

/** Whether no Service reaches any version. Holding the update for a missing port would then save no request. */
const isOutOfReach = (update: Update) =>
  servicePointers(update).every((pointer) =>
    update.versions.every((version) => !reaches(update, pointer, version)),
  );

/** Whether, the hash aside, a pointer picks a version's pods. */
export const selects = (update: Update, pointer: Pointer, version: Version): boolean =>
  reaches(update, pointer, version) || (reaches(update, pointer, version, true) && isOutOfReach(update));

/** Words for Services that ask for a port which no version has. */
export function unreachedPort(update: Update): string | undefined {
  const { current } = update;
  const pointer = servicePointers(update).find((each) => !reaches(update, each, current));
  return pointer && current.available > 0 && selects(update, pointer, current)
    ? `${pointer.name} reaches no pod: none has the named port that it asks for`
    : undefined;
}

/** Whether only the pods themselves can tell if every Service and subset picks each running version. */
export function missesATemplate(wiring: Wiring, replicaSets: ReplicaSet[]): boolean {
  const { rollout, objects } = wiring;
  const subsets = lanesOf(rollout)
    .filter(({ config }) => config.istio?.destinationRule)
    .flatMap((routing) => Object.values(routers.read(routing, objects).pointers ?? {}));
  return [...servicePointers(wiring), ...subsets].some((pointer) =>
    replicaSets.some(({ spec }) => spec.replicas !== 0 && !pointer.selects(spec.template)),
  );
}

/** The same as `selects`, or once the pods have the ephemeral labels of their next role. */
export function couldSelect(update: Update, pointer: Pointer, version: Version): boolean {
  const { metadata, spec } = version.replicaSet.spec.template;
  return (
    selects(update, pointer, version) ||
    Object.values(roleMetadata(update.rollout)).some(
      (role) =>
        role && pointer.selects({ spec, metadata: { labels: { ...metadata?.labels, ...role.labels } } }),
    )
  );
}

/** Words for a pointer that passes over the pods of a version that it should pick. */
export function noPodsSelected(update: Update, pointer?: Pointer, version?: Version): string | undefined {
  if (!pointer || !version?.available || selects(update, pointer, version)) return undefined;
  return `${pointer.name} selects none of the pods of revision ${version.revision}: they lack a label or a named port that it asks for`;
}
