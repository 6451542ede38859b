import { z } from 'zod';

export type Parsed<T> = { ok: true; value: T } | { ok: false; problem: string };

export const objectLimits = {
  /** Levels of objects and lists. A Rollout with an elaborate pod template has about 15. */
  depth: 64,
  /** As JSON. The API server itself stores about 1.5 MiB at most. */
  bytes: 1024 * 1024,
} as const;

/** `warnings` name the unknown fields that were left out of `value`. The caller must show them to the user. */
export type ParsedObject<T> = { ok: true; value: T; warnings: string[] } | { ok: false; problem: string };

/** An unknown field here is a metric provider, a router or a step. To go on without it would skip a safeguard. */
const CHOICES = /(\.provider|\.trafficRouting|\.canary\.steps\[\d+\])$/;

/**
 * Checks the shape of a value. The problem is the first found, after its field's path.
 *
 * A Kubernetes object may have been let in by a newer CRD of upstream's, so its unknown fields are only warnings.
 * No CRD vouches for a value with no `metadata`, such as settings or an annotation: there they are problems.
 */
export function parseObject<T>(schema: z.ZodType<T>, raw: unknown): ParsedObject<T> {
  const tooDeep = pathDeeperThan(objectLimits.depth, raw);
  if (tooDeep) {
    return refuse(tooDeep.slice(0, 8), `nested more than ${objectLimits.depth} levels deep`);
  }
  const bytes = Buffer.byteLength(JSON.stringify(raw ?? null));
  if (bytes > objectLimits.bytes) {
    return refuse([], `the object is ${bytes} bytes as JSON, over the limit of ${objectLimits.bytes}`);
  }

  return parseKnown(schema, raw, []);
}

/** What a Kubernetes object's author wrote that parsing leaves out, whether or not its schema is strict there. */
export function unknownFieldsOf(schema: z.ZodType, object: object): string[] {
  const {
    apiVersion: _version,
    kind: _kind,
    metadata: _metadata,
    status: _status,
    ...written
  } = object as Record<string, unknown>;
  const parsed = parseObject(schema, object);
  return parsed.ok ? [...leftOut(written, parsed.value, [])].map(noEffect) : [];
}

function* leftOut(raw: unknown, parsed: unknown, path: PropertyKey[]): Generator<PropertyKey[]> {
  if (raw === parsed || !raw || !parsed || typeof raw !== 'object' || typeof parsed !== 'object') return;
  for (const [name, value] of Object.entries(raw)) {
    const here = [...path, Array.isArray(raw) ? Number(name) : name];
    if (name in parsed) yield* leftOut(value, Reflect.get(parsed, name), here);
    else yield here;
  }
}

const noEffect = (path: PropertyKey[]) => `${z.core.toDotPath(path)}: unknown field, which has no effect`;

function parseKnown<T>(schema: z.ZodType<T>, raw: unknown, warnings: string[]): ParsedObject<T> {
  const result = schema.safeParse(raw, {
    error: ({ input }) => (input === undefined ? 'required' : undefined),
  });
  if (result.success) return { ok: true, value: result.data, warnings };

  const isKubeObject = schema instanceof z.ZodObject && 'metadata' in schema.shape;
  const unknown: PropertyKey[][] = [];
  for (const issue of result.error.issues) {
    if (issue.code !== 'unrecognized_keys') return refuse(issue.path, issue.message);
    if (!isKubeObject || CHOICES.test(z.core.toDotPath(issue.path))) {
      return refuse([...issue.path, ...issue.keys.slice(0, 1)], 'unknown field');
    }
    for (const key of issue.keys) unknown.push([...issue.path, key]);
  }
  return parseKnown(schema, without(raw, unknown), [...warnings, ...unknown.map(noEffect)]);
}

function without(raw: unknown, paths: PropertyKey[][]): unknown {
  const copy = JSON.parse(JSON.stringify(raw)) as object;
  for (const path of paths) {
    const parent = path.slice(0, -1).reduce((value: object, key) => Reflect.get(value, key) as object, copy);
    Reflect.deleteProperty(parent, String(path.at(-1)));
  }
  return copy;
}

const refuse = (path: PropertyKey[], reason: string): ParsedObject<never> => ({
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
