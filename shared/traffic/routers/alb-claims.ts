import { z } from 'zod';
import type { NewMeta } from '../../kube/object.ts';

/** JSON: the annotations that each Rollout manages, by its name. */
export const CLAIMS = 'rollouts.argoproj.io/managed-alb-annotations';
/** What early versions of Argo wrote instead: `<rollout>:<annotation>`, separated by commas. */
const OLD_CLAIMS = 'rollouts.argoproj.io/managed-alb-actions';

export interface Claim {
  rollout: string;
  /** The annotation that it manages. */
  key: string;
}

const claimsSchema = z.record(z.string(), z.array(z.string()).nullable());

/** Undefined when there is no text, or it is not JSON. */
export function parseJson(text = '', reviver?: (key: string, value: unknown) => unknown): unknown {
  try {
    return JSON.parse(text, reviver);
  } catch {
    return undefined;
  }
}

function currentClaims({ annotations }: NewMeta): Map<string, string[]> | undefined {
  const { data } = claimsSchema.safeParse(parseJson(annotations?.[CLAIMS] || '{}'));
  return data && new Map(Object.entries(data).map(([rollout, keys]) => [rollout, keys ?? []]));
}

const oldClaims = ({ annotations }: NewMeta): Claim[] =>
  (annotations?.[OLD_CLAIMS] ?? '').split(',').flatMap((pair) => {
    const [rollout, key] = pair.split(':');
    return rollout && key ? [{ rollout, key }] : [];
  });

/** Who manages what on an Ingress, or undefined if that cannot be read. The current form outranks the old. */
export function claimsOn(metadata: NewMeta): Claim[] | undefined {
  const byRollout = currentClaims(metadata);
  if (!byRollout) return undefined;
  const claims = [...byRollout].flatMap(([rollout, keys]) => keys.map((key) => ({ rollout, key })));
  const taken = new Set(claims.map(({ key }) => key));
  return [...claims, ...oldClaims(metadata).filter(({ key }) => !taken.has(key))];
}

export const keysClaimedBy = (metadata: NewMeta, rollout: string): string[] =>
  (claimsOn(metadata) ?? []).filter((claim) => claim.rollout === rollout).map(({ key }) => key);

/** The changes to annotations that record a Rollout's taking some keys and giving up others. */
export function changeClaims(
  metadata: NewMeta,
  rollout: string,
  { add = [], drop }: { add?: string[]; drop: string[] },
): Record<string, string | null> {
  const changes: Record<string, string | null> = {};
  const byRollout = currentClaims(metadata) ?? new Map<string, string[]>();
  const before = byRollout.get(rollout) ?? [];
  const after = [...new Set([...before, ...add])].filter((key) => !drop.includes(key));
  if (after.join() !== before.join()) {
    if (after.length > 0) byRollout.set(rollout, after);
    else byRollout.delete(rollout);
    // In name order, as Argo writes it.
    const entries = [...byRollout].sort(([a], [b]) => (a < b ? -1 : 1));
    changes[CLAIMS] = entries.length > 0 ? JSON.stringify(Object.fromEntries(entries)) : null;
  }

  const old = oldClaims(metadata);
  const kept = old.filter((claim) => claim.rollout !== rollout || !drop.includes(claim.key));
  if (kept.length < old.length) {
    changes[OLD_CLAIMS] = kept.map((claim) => `${claim.rollout}:${claim.key}`).join() || null;
  }
  return changes;
}
