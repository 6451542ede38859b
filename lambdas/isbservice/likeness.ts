import { createHash } from 'node:crypto';
import { goJson } from '../../shared/api/go-json.ts';
import { numaAnnotations } from '../../shared/api/numaplane/names.ts';
import type { NumaflowObject } from '../../shared/api/numaplane/numaflow.ts';
import type { Write } from '../../shared/plan/controller.ts';
import { edit } from '../../shared/plan/writes.ts';
import type { Draft } from './draft.ts';
import { withoutSizes } from './edition.ts';
import { type Risk, riskOf, type Shape, withoutNulls } from './risk.ts';
import type { Intent } from './snapshot.ts';

// A child is seldom stored as it was sent: a CRD fills in defaults, and a webhook may change anything. So it is
// compared with a dry run of what its rollout asks for. An annotation spares that dry run once the two are known
// to match. It has one of two forms:
//
//   <hash of what was asked>@<generation>            our write of it, which gave the child that generation
//   <hash of what was asked>=<hash of the child>     what the server made of it

/** A child and what its rollout asks of it, both without what we vary ourselves, such as a pause. */
export interface Comparison {
  child: NumaflowObject;
  live: object;
  wanted: Shape;
  /** Puts the spec from a dry run into the same form. */
  normalize(spec: NumaflowObject['spec']): object;
  /** Set if `live` may still hold a variation of ours, which must not be taken for the server's doing. */
  isInDoubt?: boolean;
}

const hashOf = ({ metadata: { labels = {}, annotations = {} }, spec }: Shape): string =>
  createHash('sha256')
    .update(goJson(withoutNulls({ labels, annotations, spec })))
    .digest('hex')
    .slice(0, 16);

/** The annotation for the write that gives a child this shape and generation. */
export const writtenFrom = (wanted: Shape, generation: number): Record<string, string> => ({
  [numaAnnotations.writtenFrom]: `${hashOf(wanted)}@${generation}`,
});

/** Others may add labels and annotations of their own. */
function liveShape({ child, live, wanted }: Comparison): Shape {
  const asked = (part: 'labels' | 'annotations') =>
    Object.fromEntries(
      Object.entries(child.metadata[part] ?? {}).filter(([key]) =>
        Object.hasOwn(wanted.metadata[part] ?? {}, key),
      ),
    );
  const metadata = { ...wanted.metadata, labels: asked('labels'), annotations: asked('annotations') };
  return { metadata, spec: live };
}

const noteOn = ({ child }: Comparison) => child.metadata.annotations?.[numaAnnotations.writtenFrom];
const matchOf = (pair: Comparison): string => `${hashOf(pair.wanted)}=${hashOf(liveShape(pair))}`;
const isAsSent = (pair: Comparison): boolean => riskOf(liveShape(pair), pair.wanted, {}) === 'none';

/** Whether the child is as its rollout asks, as far as can be told without a dry run. */
export function isKnownToMatch(pair: Comparison): boolean {
  if (isAsSent(pair) || noteOn(pair) === matchOf(pair)) return true;
  const { generation = 0 } = pair.child.metadata;
  const asked = hashOf(pair.wanted);
  // A write that the server's defaults undo leaves the generation as it was.
  return !pair.isInDoubt && [generation, generation + 1].some((each) => noteOn(pair) === `${asked}@${each}`);
}

export function riskIn(pair: Comparison, { stored, fields }: Intent<unknown>): Risk {
  if (isKnownToMatch(pair)) return 'none';
  const spec = stored?.get(pair.child.metadata.name);
  return riskOf(liveShape(pair), spec ? { ...pair.wanted, spec: pair.normalize(spec) } : pair.wanted, fields);
}

export function differsOnlyInSize(pair: Comparison, { stored }: Intent<unknown>): boolean {
  const spec = stored?.get(pair.child.metadata.name);
  const bare = (shape: Shape, of = shape.spec): Shape => ({ ...shape, spec: withoutSizes(of) });
  return (
    isKnownToMatch(pair) ||
    riskOf(bare(liveShape(pair)), bare(pair.wanted, spec && pair.normalize(spec)), {}) === 'none'
  );
}

/** Notes that a child is the server's form of what was asked, and warns if a value that the user wrote was lost. */
export function noteMatch(draft: Draft, pair: Comparison, intent: Intent<unknown>): Write[] {
  if (isAsSent(pair) || noteOn(pair) === matchOf(pair) || riskIn(pair, intent) !== 'none') return [];
  const { name } = pair.child.metadata;
  const [lost] = losses(withoutNulls(pair.wanted), liveShape(pair), []);
  const message = `The API server stored ${name} with another ${lost} than the rollout asks for`;
  const events = lost ? [draft.event('ChildAltered', message, 'Warning')] : [];
  const metadata = { annotations: { [numaAnnotations.writtenFrom]: matchOf(pair) } };
  const why = { reason: `note how ${name} was stored`, events };
  return edit(draft.side.childKind, pair.child, { metadata }, why);
}

function* losses(asked: unknown, stored: unknown, path: string[]): Generator<string> {
  if (typeof asked !== 'object' || asked === null) {
    if (asked !== stored) yield path.join('.');
  } else if (!Array.isArray(asked) || !Array.isArray(stored) || stored.length <= asked.length) {
    // Once a list has gained an item, positions no longer say which item is which.
    for (const [key, value] of Object.entries(asked))
      yield* losses(value, (stored as Record<string, unknown> | undefined)?.[key], [...path, key]);
  }
}
