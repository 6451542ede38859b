import { z } from 'zod';

export type Parsed<T> = { ok: true; value: T } | { ok: false; problem: string };

export const objectLimits = {
  /** Levels of objects and lists. A Rollout with an elaborate pod template has about 15. */
  depth: 64,
  /** As JSON. The API server itself stores about 1.5 MiB at most. */
  bytes: 1024 * 1024,
} as const;

/** Checks the shape of an object from the cluster. The problem is the first found, after its field's path. */
export function parseObject<T>(schema: z.ZodType<T>, raw: unknown): Parsed<T> {
  const tooDeep = pathDeeperThan(objectLimits.depth, raw);
  if (tooDeep) {
    return refuse(tooDeep.slice(0, 8), `nested more than ${objectLimits.depth} levels deep`);
  }
  const bytes = Buffer.byteLength(JSON.stringify(raw ?? null));
  if (bytes > objectLimits.bytes) {
    return refuse([], `the object is ${bytes} bytes as JSON, over the limit of ${objectLimits.bytes}`);
  }

  const result = schema.safeParse(raw, {
    error: ({ input }) => (input === undefined ? 'required' : undefined),
  });
  if (result.success) return { ok: true, value: result.data };
  const [issue] = result.error.issues;
  return issue?.code === 'unrecognized_keys'
    ? refuse([...issue.path, ...issue.keys.slice(0, 1)], 'unknown field')
    : refuse(issue?.path ?? [], issue?.message ?? result.error.message);
}

const refuse = (path: PropertyKey[], reason: string): Parsed<never> => ({
  ok: false,
  problem: path.length > 0 ? `${z.core.toDotPath(path)}: ${reason}` : reason,
});

export function pathDeeperThan(levels: number, value: unknown): PropertyKey[] | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  if (levels === 0) return [];
  for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    const path = pathDeeperThan(levels - 1, child);
    if (path) return [key, ...path];
  }
  return undefined;
}
