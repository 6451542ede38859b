import { z } from 'zod';
import type { Ref } from '../kube/object.ts';

const name = z.string().min(1).max(253);

/** The body of every queue message. A stored format: new fields must be optional. */
export const keySchema = z.object({
  controller: name,
  kind: name,
  /** Empty for a cluster-scoped object. */
  namespace: z.string().max(63),
  name,
});

/** Names the object to reconcile. It says nothing about what changed. */
export type Key = z.infer<typeof keySchema>;

export const keyId = (key: Key): string => `${key.controller}/${key.kind}/${key.namespace}/${key.name}`;

export const isNamedBy = (key: Key, { kind, namespace = '', name }: Ref): boolean =>
  kind.kind === key.kind && namespace === key.namespace && name === key.name;
