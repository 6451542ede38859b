import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { numaAnnotations } from '../../shared/api/numaplane/names.ts';
import type { NewMeta } from '../../shared/kube/object.ts';

const fieldList = z.array(
  z.strictObject({ path: z.string().min(1), includeSubfields: z.boolean().optional() }),
);

export const riskyFields = z
  .strictObject({ recreate: fieldList, dataLoss: fieldList, progressive: fieldList })
  .partial();

export type RiskyFields = z.infer<typeof riskyFields>;

const STRONGEST_FIRST = ['recreate', 'dataLoss', 'progressive'] as const;

/** What it takes to turn one child into another. `plain` is a difference that is on no list. */
export type Risk = (typeof STRONGEST_FIRST)[number] | 'plain' | 'none';

export interface Shape {
  metadata: NewMeta;
  spec: object;
}

/** Labels and annotations that `wanted` lacks are no difference: others may add their own. */
export function riskOf(live: Shape, wanted: Shape, fields: RiskyFields): Risk {
  const [from, to] = [{ spec: withoutNulls(live.spec) }, { spec: withoutNulls(wanted.spec) }];
  const lacks = (part: 'labels' | 'annotations') =>
    Object.entries(wanted.metadata[part] ?? {})
      .filter(([key, value]) => live.metadata[part]?.[key] !== value)
      .map(([key]) => key);
  const listed = STRONGEST_FIRST.find(
    (risk) =>
      fields[risk]?.some(({ path, includeSubfields = false }) =>
        differsAt(from, to, path.split('.'), includeSubfields),
      ) ||
      (risk === 'dataLoss' && lacks('annotations').includes(numaAnnotations.instance)),
  );
  if (listed) return listed;
  const isSame = isDeepStrictEqual(from, to) && lacks('labels').length + lacks('annotations').length === 0;
  return isSame ? 'none' : 'plain';
}

const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function differsAt(a: unknown, b: unknown, path: string[], withSubfields: boolean): boolean {
  const [field, ...rest] = path;
  if (isMap(a) && isMap(b)) {
    if (field !== undefined) return differsAt(a[field], b[field], rest, withSubfields);
    if (!withSubfields) return false;
  }
  if (field !== undefined && Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
    return a.some((item, index) => differsAt(item, b[index], path, withSubfields));
  }
  return !isDeepStrictEqual(a, b);
}

/** A merge patch cannot write a null, so one in a spec has to mean "absent", or it would differ for ever. */
export const withoutNulls = <T>(value: T): T =>
  JSON.parse(JSON.stringify(value), (_, member: unknown) => member ?? undefined) as T;
