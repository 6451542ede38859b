import { shipperKinds } from '../api/shipper/kinds.ts';
import { GLOBAL_BLOCKS_NAMESPACE, OVERRIDE_ANNOTATION } from '../api/shipper/rollout-block.ts';
import type { Reads } from '../kube/api.ts';
import { fields, type KubeObject, type NewMeta } from '../kube/object.ts';
import type { Settings } from '../plan/settings.ts';

export interface Blockage {
  blocked: boolean;
  /** Why it is blocked. Empty when it is not. */
  message: string;
  /** The blocks that apply and that the object overrides, sorted, as `namespace/name`. */
  overridden: string[];
}

const MAX_QUOTED_LENGTH = 200;

export const qualifiedName = ({ metadata }: { metadata: NewMeta }): string =>
  `${metadata.namespace}/${metadata.name}`;

export const overridesOf = ({ metadata }: { metadata: NewMeta }): string[] =>
  [...new Set(metadata.annotations?.[OVERRIDE_ANNOTATION]?.split(','))].filter(Boolean);

/**
 * `blocks` are those that apply to the object, from `readBlocks`. An override of any other block blocks too:
 * left in place, it would let the object through a later block of that name.
 */
export function blockageOf(object: { metadata: NewMeta }, blocks: readonly KubeObject[]): Blockage {
  const overrides = overridesOf(object);
  const names = blocks.map(qualifiedName);
  const causes = [
    ...blocks
      .filter((block) => !overrides.includes(qualifiedName(block)))
      .map(describe)
      .sort(),
    ...overrides
      .filter((name) => !names.includes(name))
      .map((name) => `${OVERRIDE_ANNOTATION} names ${quote(name)}, but no such block applies here`),
  ];
  const overridden = names.filter((name) => overrides.includes(name)).sort();
  return { blocked: causes.length > 0, message: causes.join('; '), overridden };
}

/** Why an object is frozen, if it is, for kinds whose stale overrides nothing removes: those do not count against it. */
export function freezeOf(object: { metadata: NewMeta }, blocks: readonly KubeObject[]): string | undefined {
  const overrides = overridesOf(object);
  const standing = blocks.filter((block) => !overrides.includes(qualifiedName(block)));
  return standing.map(describe).sort().join('; ') || undefined;
}

/** The block is not parsed, since a malformed one must still block. */
function describe(block: KubeObject): string {
  const [message] = fields(block.spec, ['message']);
  return `blocked by RolloutBlock ${qualifiedName(block)}${typeof message === 'string' ? `: ${quote(message)}` : ''}`;
}

const quote = (text: string): string => JSON.stringify(text.slice(0, MAX_QUOTED_LENGTH));

/** Blocks exist only where this controller is enabled. */
export const BLOCKS_CONTROLLER = 'release';

/** The blocks that apply in a namespace. A cluster without the CRD has none. */
export async function readBlocks(reads: Pick<Reads, 'list'>, namespace: string): Promise<KubeObject[]> {
  const namespaces = [...new Set([namespace, GLOBAL_BLOCKS_NAMESPACE])];
  const lists = namespaces.map((each) => reads.list(shipperKinds.rolloutBlock, { namespace: each }));
  return (await Promise.all(lists)).flat();
}

/** Why the object is frozen, if it is. */
export async function readFreeze(
  reads: Reads,
  { queues }: Settings,
  { metadata }: KubeObject,
): Promise<string | undefined> {
  if (!(BLOCKS_CONTROLLER in queues)) return undefined;
  return freezeOf({ metadata }, await readBlocks(reads, metadata.namespace ?? ''));
}
