import type { Key } from './value.ts';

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
export type Node = { readonly at: number } & Readonly<
  | { type: 'literal'; value: Key }
  /** A variable, or one of a closure's `#`, `#index` and `#acc`. */
  | { type: 'name'; name: string }
  | { type: 'array'; items: Node[] }
  | { type: 'map'; entries: [key: Node, value: Node][] }
  | { type: 'unary'; operator: UnaryOperator; operand: Node }
  | { type: 'binary'; operator: BinaryOperator; left: Node; right: Node }
  | { type: 'conditional'; test: Node; yes: Node; no: Node }
  | { type: 'let'; name: string; value: Node; body: Node }
  | { type: 'member'; target: Node; key: Node; optional: boolean }
  | { type: 'slice'; target: Node; from: Node | undefined; to: Node | undefined }
  | { type: 'method'; target: Node; name: string; args: Node[]; optional: boolean }
  | { type: 'call'; name: string; args: Node[] }
>;

export type NodeOf<T extends Node['type']> = Extract<Node, { type: T }>;

/** The names in reach, innermost first. */
export interface Scope<T> {
  readonly name: string;
  readonly value: T;
  readonly outer: Scope<T> | undefined;
}

export function bind<T>(
  outer: Scope<T> | undefined,
  names: Readonly<Record<string, T>>,
): Scope<T> | undefined {
  return Object.entries(names).reduce((outer, [name, value]) => ({ name, value, outer }), outer);
}

export function resolve<T>(scope: Scope<T> | undefined, name: string): T | undefined {
  while (scope && scope.name !== name) scope = scope.outer;
  return scope?.value;
}
