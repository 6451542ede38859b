import { createHash } from 'node:crypto';
import { z } from 'zod';
import { labelsAndAnnotations } from '../../../shared/api/fields.ts';
import { goJson } from '../../../shared/api/go-json.ts';
import { numaflowKinds, riderKinds } from '../../../shared/api/numaplane/kinds.ts';
import { numaAnnotations, numaflowLabels } from '../../../shared/api/numaplane/names.ts';
import { type NumaflowObject, objectName } from '../../../shared/api/numaplane/numaflow.ts';
import type { ServiceRolloutSpec } from '../../../shared/api/numaplane/service-rollout.ts';
import type { RiderStatuses } from '../../../shared/api/numaplane/status.ts';
import { parseObject } from '../../../shared/api/parse.ts';
import type { Problems } from '../../../shared/api/problems.ts';
import { namespacedKind } from '../../../shared/kube/kinds.ts';
import {
  controllerReference,
  isControlledBy,
  type Kind,
  type KubeObject,
} from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { create, difference, patch, remove } from '../../../shared/plan/writes.ts';
import { riderId } from '../config.ts';
import { stateOf } from '../family.ts';
import { fillIn } from '../render.ts';
import type { Scene } from '../snapshot.ts';

const SUPPORTED: Kind[] = Object.values(riderKinds);

const definitionSchema = z.object({
  apiVersion: z.string().regex(/^([a-z0-9.-]+\/)?[a-z0-9]+$/, 'must be a group and a version'),
  kind: z.string(),
  metadata: z.object({ ...labelsAndAnnotations.shape, name: objectName }),
  spec: z.looseObject({}),
});

const riderSchema = z.object({ definition: definitionSchema });

type Definition = z.infer<typeof definitionSchema>;
type Riders = NonNullable<ServiceRolloutSpec['riders']>;

const kindOf = ({ apiVersion, kind }: Definition): Kind => namespacedKind(apiVersion, kind);
const isSameKind = (a: Kind, b: Kind): boolean => riderId(a) === riderId(b);

export function* riderProblems(riders: Riders, permitted: string[]): Problems {
  const seen: { kind: Kind; name: string }[] = [];
  for (const [index, rider] of riders.entries()) {
    const filled = fillIn(rider, 'isbsvc', { name: 'child', namespace: 'namespace' });
    const parsed = parseObject(riderSchema, filled);
    if (!parsed.ok) return yield `riders[${index}].${parsed.problem}`;
    const [kind, { name }] = [kindOf(parsed.value.definition), parsed.value.definition.metadata];
    const path = `riders[${index}].definition`;
    if (!permitted.includes(riderId(kind))) yield `${path}: ${riderId(kind)} is not in permittedRiders`;
    if (!SUPPORTED.some((each) => isSameKind(each, kind))) yield `${path}: ${riderId(kind)} is not supported`;
    for (const other of seen.filter((each) => isSameKind(each.kind, kind))) {
      if (other.name === name) yield `${path}: another ${kind.kind} is named ${name}`;
      if (other.kind.version !== kind.version) yield `${path}: another ${kind.kind} has another apiVersion`;
    }
    seen.push({ kind, name });
  }
}

/** Every kind of rider, in the version that the spec uses, so that what is read can be compared with it. */
export const kindsToRead = ({ riders = [] }: ServiceRolloutSpec): Kind[] =>
  SUPPORTED.map(
    (kind) =>
      riders
        .map(({ definition }) => kindOf(definition as Definition))
        .find((used) => isSameKind(used, kind)) ?? kind,
  );

export interface RiderChanges {
  /** One list for each rider that is not as it should be. */
  writes: Write[][];
  /** Whether a rider with `progressive: true` has been edited. */
  needsTrial: boolean;
  statuses: RiderStatuses | undefined;
}

export function riderChanges(
  scene: Pick<Scene, 'attachments'>,
  { riders = [] }: ServiceRolloutSpec,
  service: NumaflowObject,
): RiderChanges {
  const hashOf = ({ metadata }: KubeObject) => metadata.annotations?.[numaAnnotations.hash];
  const existing = (scene.attachments ?? []).filter(
    ({ object }) => isControlledBy(object, service) && hashOf(object),
  );
  const wanted = riders
    .map(({ definition, progressive }) => {
      const rider = renderRider(definition as Definition, service);
      const { name } = rider.metadata;
      const live = existing.find(
        (each) => isSameKind(each.kind, rider.kind) && each.object.metadata.name === name,
      );
      return { ...rider, progressive, live, isEdited: live && hashOf(live.object) !== rider.hash };
    })
    .filter(({ kind }) => stateOf(service) === 'promoted' || !isSameKind(kind, riderKinds.horizontalScaler));

  const upserts = wanted.map(({ kind, metadata, spec, live, isEdited }) => {
    const why = { reason: `${live ? 'update' : 'create'} ${kind.kind} ${metadata.name}` };
    if (!live) return create(kind, { metadata, spec }, why);
    return isEdited
      ? patch(kind, live.object, { metadata, spec: difference(live.object.spec ?? {}, spec) }, why)
      : [];
  });
  const removals = existing
    .filter((each) => !wanted.some(({ live }) => live === each))
    .map(({ kind, object }) =>
      remove(kind, object, { reason: `delete ${kind.kind} ${object.metadata.name}` }),
    );
  const statuses = wanted.map(({ kind: { group, version, kind }, metadata: { name } }) => ({
    groupVersionKind: { group, version, kind },
    name,
  }));
  return {
    writes: [...upserts, ...removals].filter((writes) => writes.length > 0),
    needsTrial: wanted.some(({ progressive, isEdited }) => progressive && isEdited),
    statuses: statuses.length > 0 ? statuses : undefined,
  };
}

function renderRider(template: Definition, service: NumaflowObject) {
  const definition = fillIn(template, 'isbsvc', service.metadata);
  const { labels, annotations } = definition.metadata;
  const name = `${definition.metadata.name}-${service.metadata.name}`;
  const placed = {
    ...definition,
    metadata: { ...definition.metadata, name, namespace: service.metadata.namespace },
  };
  // Numaplane hashes the Go struct around the object. Any other text would make a takeover look like an edit.
  const hash = createHash('sha256')
    .update(goJson({ Object: placed }))
    .digest('hex');
  const metadata = {
    ...ownedBy(service, name),
    labels,
    annotations: { ...annotations, [numaAnnotations.hash]: hash },
  };
  return { kind: kindOf(definition), hash, metadata, spec: definition.spec };
}

const ownedBy = (service: NumaflowObject, name: string) => ({
  name,
  namespace: service.metadata.namespace,
  ownerReferences: [controllerReference(numaflowKinds.service, service)],
});

/** Lets a node drain take one of a service's servers at a time. */
export function keepBudget({ attachments }: Scene, service: NumaflowObject): Write[] {
  if (!attachments) return [];
  const { name } = service.metadata;
  const why = { reason: `keep the disruption budget of ${name}` };
  const live = attachments.find(
    ({ kind, object }) => isSameKind(kind, riderKinds.budget) && object.metadata.name === name,
  );
  // Somebody else's budget of that name is theirs to keep.
  if (live && !isControlledBy(live.object, service)) return [];
  if (live) return patch(live.kind, live.object, { spec: { maxUnavailable: 1 } }, why);
  const matchLabels = { 'app.kubernetes.io/component': 'isbsvc', [numaflowLabels.service]: name };
  const spec = { maxUnavailable: 1, selector: { matchLabels } };
  return create(riderKinds.budget, { metadata: ownedBy(service, name), spec }, why);
}
