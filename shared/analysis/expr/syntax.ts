import type { MapKey } from './value.ts';

/** Higher binds tighter. `and`, `or` and `^` are other spellings of `&&`, `||` and `**`. */
export const precedence = {
  '||': 1,
  '&&': 2,
  '==': 3,
  '!=': 3,
  '<': 3,
  '<=': 3,
  '>': 3,
  '>=': 3,
  in: 3,
  matches: 3,
  contains: 3,
  startsWith: 3,
  endsWith: 3,
  '..': 4,
  '+': 5,
  '-': 5,
  '*': 7,
  '/': 7,
  '%': 7,
  '**': 9,
  '??': 10,
} as const;

export const unaryPrecedence = { '!': 6, '-': 8, '+': 8 } as const;

export type BinaryOperator = keyof typeof precedence;
export type UnaryOperator = keyof typeof unaryPrecedence;

/** `at` is the offset that an error in this node points to. */
export type SyntaxNode = { readonly at: number } & Readonly<
  | { type: 'literal'; value: MapKey }
  /** A variable, or one of a closure's `#`, `#index` and `#acc`. */
  | { type: 'name'; name: string }
  | { type: 'array'; items: SyntaxNode[] }
  | { type: 'map'; entries: [key: SyntaxNode, value: SyntaxNode][] }
  | { type: 'unary'; operator: UnaryOperator; operand: SyntaxNode }
  | { type: 'binary'; operator: BinaryOperator; left: SyntaxNode; right: SyntaxNode }
  | { type: 'conditional'; test: SyntaxNode; yes: SyntaxNode; no: SyntaxNode }
  | { type: 'let'; name: string; value: SyntaxNode; body: SyntaxNode }
  | { type: 'member'; target: SyntaxNode; key: SyntaxNode; optional: boolean }
  | { type: 'slice'; target: SyntaxNode; from: SyntaxNode | undefined; to: SyntaxNode | undefined }
  | { type: 'method'; target: SyntaxNode; name: string; args: SyntaxNode[]; optional: boolean }
  | { type: 'call'; name: string; args: SyntaxNode[] }
>;

export type NodeOf<T extends SyntaxNode['type']> = Extract<SyntaxNode, { type: T }>;

/** The names in reach, innermost first. */
export interface LexicalScope<T> {
  readonly name: string;
  readonly value: T;
  readonly outer: LexicalScope<T> | undefined;
}

export function bind<T>(
  outer: LexicalScope<T> | undefined,
  names: Readonly<Record<string, T>>,
): LexicalScope<T> | undefined {
  return Object.entries(names).reduce((outer, [name, value]) => ({ name, value, outer }), outer);
}

export function resolve<T>(scope: LexicalScope<T> | undefined, name: string): T | undefined {
  while (scope && scope.name !== name) scope = scope.outer;
  return scope?.value;
}
