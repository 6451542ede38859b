import type { TypeRef } from '../api/kusionstack/fields.ts';
import type { Parsed } from '../api/parse.ts';
import { apiVersionOf } from '../kube/object.ts';
import type { Accessor } from './accessor.ts';
import { collaSet } from './colla-set.ts';
import { podDecoration } from './pod-decoration.ts';
import { statefulSet } from './stateful-set.ts';

export const accessors: readonly Accessor[] = [statefulSet, collaSet, podDecoration];

export function accessorFor(type: TypeRef | undefined): Parsed<Accessor> {
  if (!type) return { ok: false, problem: 'required' };
  const value = accessors.find(
    ({ kind }) => kind.kind === type.kind && (!type.apiVersion || type.apiVersion === apiVersionOf(kind)),
  );
  if (value) return { ok: true, value };
  const served = accessors.map(({ kind }) => `${apiVersionOf(kind)} ${kind.kind}`).join(', ');
  return {
    ok: false,
    problem: `${type.apiVersion ?? ''} ${type.kind} is not served. Use one of: ${served}`.trim(),
  };
}
