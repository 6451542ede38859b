import type { SyntaxNode } from './syntax.ts';
import { isList, type List, type Value } from './value.ts';

/** Each empty array is a gap of its own, so that `len(filter(result, …))` does not vouch for `result`. */
type Gap = 'nil' | 'NaN' | List;

function gapIn(value: Value): Gap | undefined {
  if (value === null) return 'nil';
  if (Number.isNaN(value)) return 'NaN';
  return isList(value) && value.length === 0 ? value : undefined;
}

/** A record of the missing data that evaluations came across, and of which of it they tested for. */
export class Gaps {
  readonly #met = new Map<Gap, SyntaxNode | string>();
  readonly #guarded = new Set<Gap>();

  /** The expression used this value, which came from `origin`. */
  meet(value: Value, origin: SyntaxNode | string): void {
    const gap = gapIn(value);
    if (gap !== undefined && !this.#met.has(gap)) this.#met.set(gap, origin);
  }

  /** The expression asked whether this value is missing. */
  guard(value: Value): void {
    const gap = gapIn(value);
    if (gap !== undefined) this.#guarded.add(gap);
  }

  /** The first gap that was used and never tested for, and a guard that would cover it. */
  unguarded(): { what: string; guard: string } | undefined {
    for (const [gap, origin] of this.#met) {
      if (this.#guarded.has(gap)) continue;
      const name = typeof origin === 'string' ? origin : (pathOf(origin) ?? 'a computed value');
      if (typeof gap !== 'string') return { what: `${name} is empty`, guard: 'len()' };
      return { what: `${name} is ${gap}`, guard: gap === 'nil' ? '?? or == nil' : 'isNaN()' };
    }
    return undefined;
  }
}

function pathOf(node: SyntaxNode): string | undefined {
  if (node.type === 'name') return node.name;
  if (node.type !== 'member') return undefined;
  const target = pathOf(node.target);
  const key = node.key.type === 'literal' ? node.key.value : null;
  if (target === undefined) return undefined;
  return typeof key === 'string' && /^\w+$/.test(key)
    ? `${target}.${key}`
    : `${target}[${typeof key === 'bigint' ? key : '…'}]`;
}
