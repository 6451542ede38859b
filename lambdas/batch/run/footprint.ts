// A run's spec can be edited at any time, so the run records where its canary is. That is all that it needs to find
// the canary and take it down.
import { z } from 'zod';
import { type TypeRef, typeRef } from '../../../shared/api/kusionstack/fields.ts';
import { kusionAnnotations } from '../../../shared/api/kusionstack/names.ts';
import type { NewMeta } from '../../../shared/kube/object.ts';

export interface Footprint {
  /** The kind of its copies. */
  type: TypeRef;
  /** Each cluster that may hold a part of it, with the Services that have been forked there. */
  clusters: Map<string, string[]>;
}

const schema = z.object({
  type: typeRef,
  clusters: z.record(z.string(), z.array(z.string())).transform((each) => new Map(Object.entries(each))),
});

export function footprintOf({ metadata }: { metadata: NewMeta }): Footprint | undefined {
  try {
    return schema.parse(JSON.parse(metadata.annotations?.[kusionAnnotations.canaryFootprint] ?? ''));
  } catch {
    return undefined;
  }
}

export function footprintNote({ type, clusters }: Footprint): Record<string, string | null> {
  const sorted = Object.fromEntries([...clusters].sort(([a], [b]) => (a < b ? -1 : 1)));
  const text = clusters.size > 0 ? JSON.stringify({ type, clusters: sorted }) : null;
  return { [kusionAnnotations.canaryFootprint]: text };
}
