import { shipperKinds } from '../api/shipper/kinds.ts';
import { GLOBAL_BLOCKS_NAMESPACE, OVERRIDE_ANNOTATION } from '../api/shipper/rollout-block.ts';
import type { Hold } from '../api/towpath/history.ts';
import type { Reads } from '../kube/api.ts';
import { fields, type KubeObject, type NewMeta } from '../kube/object.ts';
import type { Settings } from '../plan/settings.ts';

const MAX_QUOTED_LENGTH = 200;

export const qualifiedName = ({ metadata }: { metadata: NewMeta }): string =>
  `${metadata.namespace}/${metadata.name}`;

export const overridesOf = ({ metadata }: { metadata: NewMeta }): string[] =>
  [...new Set(metadata.annotations?.[OVERRIDE_ANNOTATION]?.split(','))].filter(Boolean);

/** `blocks` are those that apply to the object, from `readBlocks`. */
export const blockOn = (object: { metadata: NewMeta }, blocks: readonly KubeObject[]): Hold | undefined =>
  holdFrom(standing(object, blocks), []);

/**
 * The same for Shipper's kinds, where an override of a block that does not exist blocks too. It is about to be
 * removed, and left in place it would let the object through a later block of that name.
 */
export function shipperBlockOn(
  object: { metadata: NewMeta },
  blocks: readonly KubeObject[],
): Hold | undefined {
  const stale = overridesOf(object).filter((name) => !blocks.map(qualifiedName).includes(name));
  return holdFrom(standing(object, blocks), stale);
}

const standing = (object: { metadata: NewMeta }, blocks: readonly KubeObject[]) =>
  blocks.filter((block) => !overridesOf(object).includes(qualifiedName(block)));

function holdFrom(blocks: KubeObject[], stale: string[]): Hold | undefined {
  const causes = [
    ...blocks.map(describe).sort(),
    ...stale.map((name) => `${OVERRIDE_ANNOTATION} names ${quote(name)}, but no such block applies here`),
  ];
  if (causes.length === 0) return undefined;
  const [name] = [...blocks.map(qualifiedName).sort(), ...stale];
  return {
    kind: 'Blocked',
    source: `RolloutBlock ${name}`,
    message: causes.join('; '),
    liftedBy: `whoever may delete the block, or name it in the annotation ${OVERRIDE_ANNOTATION}`,
  };
}

/** The block is not parsed, since a malformed one must still block. */
function describe(block: KubeObject): string {
  const [message] = fields(block.spec, ['message']);
  return `blocked by RolloutBlock ${qualifiedName(block)}${typeof message === 'string' ? `: ${quote(message)}` : ''}`;
}

/** For a user's text within a message. */
export const quote = (text: string): string => JSON.stringify(text.slice(0, MAX_QUOTED_LENGTH));

/** Blocks exist only where this controller is enabled. */
export const BLOCKS_CONTROLLER = 'release';

/** The blocks that apply in a namespace. A cluster without the CRD has none. */
export async function readBlocks(reads: Pick<Reads, 'list'>, namespace: string): Promise<KubeObject[]> {
  const namespaces = [...new Set([namespace, GLOBAL_BLOCKS_NAMESPACE])];
  const lists = namespaces.map((each) => reads.list(shipperKinds.rolloutBlock, { namespace: each }));
  return (await Promise.all(lists)).flat();
}

/** The same for the other APIs, which have no blocks unless Shipper's is served too. */
export const readBlocksIfServed = async (
  reads: Reads,
  { queues }: Settings,
  namespace = '',
): Promise<KubeObject[]> => (BLOCKS_CONTROLLER in queues ? readBlocks(reads, namespace) : []);
