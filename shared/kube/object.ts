/** A resource type, with what is needed to build its URL. The core group is the empty string. */
export interface Kind {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  /** Tried in turn when a cluster does not serve `version`. They must agree on every field that we use. */
  otherVersions?: readonly string[];
}

/** The address of one object. `namespace` is absent for cluster-scoped kinds. */
export interface Ref {
  kind: Kind;
  namespace?: string;
  name: string;
}

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

/** Metadata as a client writes it. */
export interface NewMeta {
  name: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: OwnerReference[];
}

/** Metadata as the API server returns it. */
export interface Meta extends NewMeta {
  uid: string;
  resourceVersion: string;
  creationTimestamp: string;
  /** Absent on kinds that do not count generations, such as Services. */
  generation?: number;
  deletionTimestamp?: string;
  finalizers?: string[];
}

/** An object to create. `apiVersion` and `kind` come from the `Kind` it is sent to. */
export interface NewObject {
  metadata: NewMeta;
  [field: string]: unknown;
}

/** An object as read: raw JSON, with every field the server sent. Items of a list may lack `kind`. */
export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: Meta;
  spec?: unknown;
  status?: unknown;
}

export const apiVersionOf = ({ group, version }: Kind): string => (group ? `${group}/${version}` : version);

export const versionsOf = ({ version, otherVersions = [] }: Kind): string[] => [version, ...otherVersions];

export const refTo = (kind: Kind, { metadata }: { metadata: NewMeta }): Ref => ({
  kind,
  namespace: metadata.namespace,
  name: metadata.name,
});

export const controllerOf = (object: { metadata: NewMeta }): OwnerReference | undefined =>
  object.metadata.ownerReferences?.find((owner) => owner.controller);

export const isControlledBy = (object: { metadata: NewMeta }, owner: KubeObject): boolean =>
  controllerOf(object)?.uid === owner.metadata.uid;

export const controllerReference = (kind: Kind, owner: KubeObject): OwnerReference => ({
  apiVersion: apiVersionOf(kind),
  kind: kind.kind,
  name: owner.metadata.name,
  uid: owner.metadata.uid,
  controller: true,
  blockOwnerDeletion: true,
});

/** A time as Kubernetes stores it: RFC 3339 in UTC, in whole seconds. */
export const timestamp = (time: Date): string => time.toISOString().replace(/\.\d+Z$/, 'Z');

/** The values of some fields of a spec or status that may be absent. */
export const fields = (part: unknown, names: string[]): unknown[] =>
  names.map((name) => (part as Record<string, unknown> | null | undefined)?.[name]);

export const latestCreatedFirst = (a: KubeObject, b: KubeObject): number =>
  b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp);

interface ManagedFields {
  manager?: string;
  time?: string;
  fieldsV1?: Record<string, Record<string, unknown> | undefined>;
}

/** The API server's record of the clients that own a field of the spec or status, or part of it. */
export function managersOf({ metadata }: KubeObject, part: string, field: string): ManagedFields[] {
  const { managedFields = [] } = metadata as { managedFields?: ManagedFields[] };
  return managedFields.filter(({ fieldsV1 }) => fieldsV1?.[`f:${part}`]?.[`f:${field}`]);
}

/** In any version. */
export const isSameKind = (a: Kind, b: Kind): boolean => a.group === b.group && a.kind === b.kind;
