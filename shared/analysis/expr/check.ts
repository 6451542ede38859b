import { functions, methods } from './builtins/index.ts';
import { type Builtin, checkArguments, takesClosure, type Type } from './builtins/signature.ts';
import { fail, placed } from './error.ts';
import { checkDepth, Meter } from './limits.ts';
import { binary, compilePattern, unary } from './operators.ts';
import { bind, type LexicalScope, type NodeOf, resolve, type SyntaxNode } from './syntax.ts';
import { Duration, isList, kindOf, type Value, type ValueKind } from './value.ts';

type Names = LexicalScope<Type> | undefined;

const any: Type = { kind: 'any' };
const bool: Type = { kind: 'bool' };
const int: Type = { kind: 'int' };

/** An operator is defined on two types if it gives an answer for these, so the rules are written only once. */
const samples: Record<ValueKind, Value> = {
  nil: null,
  bool: true,
  int: 1n,
  float: 1,
  string: 'a',
  time: new Date(0),
  duration: new Duration(1n),
  array: [],
  map: new Map(),
};
const samplesOf = ({ kind }: Type) => (kind === 'any' ? Object.values(samples) : [samples[kind]]);

/**
 * Refuses what is ill-typed even in a branch that would not run. Above all, `result != 0` on an array
 * is an error here, where at run time it would be true.
 */
export function check(node: SyntaxNode, variables: Readonly<Record<string, Value>>): void {
  const types = Object.entries(variables).map(([name, value]) => [name, typeOfVariable(value)] as const);
  new Checker().typeOf(node, bind(undefined, Object.fromEntries(types)));
}

function typeOfVariable(value: Value): Type {
  // Nil stands for any type, or `result == nil || result < 1` could never be written.
  if (value === null) return any;
  const isVector = isList(value) && value.length > 0 && value.every((item) => typeof item === 'number');
  return isVector ? { kind: 'array', item: { kind: 'float' } } : { kind: kindOf(value) };
}

function comparable(a: Type, b: Type): boolean {
  const [x, y] = [a, b].map(({ kind }) => (kind === 'int' ? 'float' : kind === 'nil' ? 'any' : kind));
  return x === y || x === 'any' || y === 'any';
}

/** The type that covers both, where nil fits anything. */
function either(a: Type, b: Type): Type {
  if (a.kind === 'nil' || b.kind === 'nil') return a.kind === 'nil' ? b : a;
  if (a.kind !== b.kind) return any;
  return a.item?.kind === b.item?.kind ? a : { kind: a.kind };
}

function typeOfAnswers(answers: (Value | undefined)[]): Type | undefined {
  const types = answers
    .filter((answer) => answer !== undefined)
    .map((answer): Type => ({ kind: kindOf(answer) }));
  return types.length > 0 ? types.reduce(either) : undefined;
}

class Checker {
  #depth = 0;

  readonly #meter = new Meter();

  typeOf(node: SyntaxNode, names: Names): Type {
    try {
      checkDepth(++this.#depth);
      // The middle of `a < b < c` is visited twice, so nesting can multiply the visits.
      this.#meter.spend(100);
      return this.#infer(node, names);
    } catch (error) {
      throw placed(error, node.at);
    } finally {
      this.#depth--;
    }
  }

  #infer(node: SyntaxNode, names: Names): Type {
    switch (node.type) {
      case 'literal':
        return { kind: kindOf(node.value) };
      case 'name':
        return (
          resolve(names, node.name) ??
          fail(node.name.startsWith('#') ? `${node.name} has no meaning here` : `unknown name ${node.name}`)
        );
      case 'array':
        for (const item of node.items) this.typeOf(item, names);
        return { kind: 'array' };
      case 'map':
        for (const part of node.entries.flat()) this.typeOf(part, names);
        return { kind: 'map' };
      case 'unary': {
        const operand = this.typeOf(node.operand, names);
        const type = typeOfAnswers(samplesOf(operand).map(unary[node.operator]));
        return type ?? fail(`${node.operator} is not defined on ${operand.kind}`);
      }
      case 'binary':
        return this.#binary(node, names);
      case 'conditional':
        this.#expect(node.test, names, 'bool');
        return either(this.typeOf(node.yes, names), this.typeOf(node.no, names));
      case 'let':
        if (resolve(names, node.name) || functions.has(node.name)) fail(`the name ${node.name} is taken`);
        return this.typeOf(node.body, bind(names, { [node.name]: this.typeOf(node.value, names) }));
      case 'member':
        return this.#member(node, names);
      case 'slice':
        for (const bound of [node.from, node.to]) if (bound) this.#expect(bound, names, 'int');
        return this.#expect(node.target, names, 'array', 'string');
      case 'method':
        return this.#call(node.name, methods.get(node.name), [node.target, ...node.args], names);
      case 'call':
        return this.#call(node.name, functions.get(node.name), node.args, names);
    }
  }

  #expect(node: SyntaxNode, names: Names, ...kinds: ValueKind[]): Type {
    const type = this.typeOf(node, names);
    if (type.kind === 'any' || kinds.includes(type.kind)) return type;
    return fail(`expected ${kinds.join(' or ')}, got ${type.kind}`, node.at);
  }

  #binary(node: NodeOf<'binary'>, names: Names): Type {
    const { operator } = node;
    if (operator === '&&' || operator === '||') {
      for (const side of [node.left, node.right]) this.#expect(side, names, 'bool');
      return bool;
    }
    const [left, right] = [this.typeOf(node.left, names), this.typeOf(node.right, names)];
    const mismatch = () => fail(`${operator} is not defined on ${left.kind} and ${right.kind}`);
    if (operator === '??') return either(left, right);
    if (operator === '==' || operator === '!=') return comparable(left, right) ? bool : mismatch();
    if (operator === 'in') {
      if (right.kind === 'any' || right.kind === 'map') return bool;
      if (right.kind !== 'array') mismatch();
      const item = this.#itemsOf(node.right, right, names);
      return comparable(left, item) ? bool : fail(`cannot look for ${left.kind} in an array of ${item.kind}`);
    }
    if (operator === 'matches' && node.right.type === 'literal' && typeof node.right.value === 'string') {
      compilePattern(node.right.value, this.#meter);
    }
    const answers = samplesOf(left).flatMap((a) =>
      samplesOf(right).map((b) => binary[operator](a, b, new Meter())),
    );
    const type = typeOfAnswers(answers) ?? mismatch();
    if (operator === '..') return { kind: 'array', item: int };
    const open = (left.kind === 'any' || right.kind === 'any') && ['+', '-', '*', '%'].includes(operator);
    return open ? any : type;
  }

  /** The items of an array literal have a type only on the right of `in`. */
  #itemsOf(node: SyntaxNode, type: Type, names: Names): Type {
    if (node.type !== 'array') return type.item ?? any;
    const [first = any, ...rest] = node.items.map((item) => this.typeOf(item, names));
    return rest.every(({ kind }) => kind === first.kind) ? first : any;
  }

  #member(node: NodeOf<'member'>, names: Names): Type {
    const [target, key] = [this.typeOf(node.target, names), this.typeOf(node.key, names)];
    if (target.kind === 'any' || target.kind === 'map' || (target.kind === 'nil' && node.optional))
      return any;
    if (target.kind !== 'array') fail(`${target.kind} has no fields or items`);
    if (key.kind !== 'int' && key.kind !== 'any') fail(`an array is indexed by int, not ${key.kind}`);
    return target.item ?? any;
  }

  #call(name: string, builtin: Builtin | undefined, args: readonly SyntaxNode[], names: Names): Type {
    if (!builtin) fail(`unknown method ${name}`);
    const types: Type[] = [];
    for (const [index, arg] of args.entries()) {
      const locals = { '#': types[0]?.item ?? any, '#index': int, ...(name === 'reduce' && { '#acc': any }) };
      types.push(this.typeOf(arg, takesClosure(builtin, index) ? bind(names, locals) : names));
    }
    checkArguments(
      name,
      builtin,
      types.map(({ kind }) => kind),
    );
    return typeof builtin.returns === 'string' ? { kind: builtin.returns } : builtin.returns(types);
  }
}
