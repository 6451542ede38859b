import { member, slice } from './access.ts';
import { functions, methods } from './builtins/index.ts';
import {
  checkArguments,
  takesClosure,
  type Builtin,
  type Closure,
  type BuiltinContext,
} from './builtins/signature.ts';
import { fail, placed } from './error.ts';
import { checkSize } from './limits.ts';
import { binary, unary } from './operators.ts';
import { bind, resolve, type SyntaxNode, type NodeOf, type LexicalScope } from './syntax.ts';
import { dictionaryOf, isDictionary, isList, kindOf, toBool, type Value } from './value.ts';

type Names = LexicalScope<Value> | undefined;

/** `nil` or `[]`: comparing with one of these asks whether data is missing. */
const spellsGap = (node: SyntaxNode) =>
  (node.type === 'literal' && node.value === null) || (node.type === 'array' && node.items.length === 0);

/** Runs a tree that has passed `check`, which also bounds how deep this recurses. */
export class Interpreter {
  constructor(private readonly context: BuiltinContext) {}

  run(node: SyntaxNode, names: Names): Value {
    return this.#link(node, names) ?? null;
  }

  /** Undefined when a `?.` met nil, which skips the rest of its chain. */
  #link(node: SyntaxNode, names: Names): Value | undefined {
    try {
      this.context.meter.spend(1);
      const value = this.#step(node, names);
      if (Number.isNaN(value)) this.context.gaps.meet(NaN, node);
      return value;
    } catch (error) {
      throw placed(error, node.at);
    }
  }

  #step(node: SyntaxNode, names: Names): Value | undefined {
    switch (node.type) {
      case 'literal':
        return node.value;
      case 'name': {
        const value = resolve(names, node.name) ?? null;
        // A name made by `let`, and `#acc`, hold what was computed rather than measured.
        if (node.name === 'result' || node.name === '#') this.context.gaps.meet(value, node);
        return value;
      }
      case 'array':
        return node.items.map((item) => this.run(item, names));
      case 'map':
        return dictionaryOf(
          node.entries.map(([key, value]) => [this.#key(key, names), this.run(value, names)]),
        );
      case 'unary': {
        const operand = this.run(node.operand, names);
        return unary[node.operator](operand) ?? fail(`${node.operator} is not defined on ${kindOf(operand)}`);
      }
      case 'binary':
        return this.#binary(node, names);
      case 'conditional':
        return this.run(toBool(this.run(node.test, names)) ? node.yes : node.no, names);
      case 'let':
        return this.run(node.body, bind(names, { [node.name]: this.run(node.value, names) }));
      case 'call':
        return this.#call(node, functions, [], names);
      default:
        return this.#suffix(node, names);
    }
  }

  #key(node: SyntaxNode, names: Names): string {
    const key = this.#scanned(this.run(node, names));
    return typeof key === 'string' ? key : fail(`a map key must be a string, not ${kindOf(key)}`, node.at);
  }

  #suffix(node: NodeOf<'member' | 'slice' | 'method'>, names: Names): Value | undefined {
    const target = this.#link(node.target, names);
    if (target === undefined || (target === null && node.type !== 'slice' && node.optional)) return undefined;
    if (node.type === 'method') return this.#call(node, methods, [target], names);
    this.#scanned(target);
    if (node.type === 'slice') {
      const [from, to] = [node.from, node.to].map((bound) => bound && this.run(bound, names));
      return this.#built(slice(target, from, to));
    }
    const value = member(target, this.#scanned(this.run(node.key, names)));
    this.context.gaps.meet(value, node);
    return value;
  }

  #binary(node: NodeOf<'binary'>, names: Names): Value {
    const { operator } = node;
    const { gaps, meter } = this.context;
    const left = this.run(node.left, names);
    if (operator === '&&') return toBool(left) && this.run(node.right, names);
    if (operator === '||') return toBool(left) || this.run(node.right, names);
    if (operator === '??') {
      if (left === null) gaps.guard(left);
      return left ?? this.run(node.right, names);
    }

    const right = this.run(node.right, names);
    const asksForGap =
      (operator === '==' || operator === '!=') && (spellsGap(node.left) || spellsGap(node.right));
    if (!asksForGap) {
      // The other operators walk their operands, except that `in` only probes a map.
      if (typeof left !== 'number') meter.weigh(left);
      if (typeof right !== 'number' && !(operator === 'in' && isDictionary(right))) meter.weigh(right);
    } else if (kindOf(left) === kindOf(right)) {
      gaps.guard(spellsGap(node.left) ? right : left);
    }
    if (operator === 'in' && isList(right)) {
      if (right.some(Number.isNaN)) gaps.meet(NaN, 'an item');
      if (left === null && node.right.type === 'array' && node.right.items.some(spellsGap)) gaps.guard(left);
    }
    const value = binary[operator](left, right, meter);
    return this.#built(value ?? fail(`${operator} is not defined on ${kindOf(left)} and ${kindOf(right)}`));
  }

  #call(
    node: NodeOf<'call' | 'method'>,
    table: ReadonlyMap<string, Builtin>,
    receiver: Value[],
    names: Names,
  ): Value {
    const builtin = table.get(node.name) ?? fail(`unknown function ${node.name}`);
    const args = [
      ...receiver,
      ...node.args.map((arg, index) =>
        takesClosure(builtin, index) ? this.#closure(arg, names) : this.run(arg, names),
      ),
    ];
    checkArguments(
      node.name,
      builtin,
      args.map((arg) => (typeof arg === 'function' ? 'any' : kindOf(arg))),
    );
    for (const arg of args) {
      if (typeof arg === 'function') continue;
      if (builtin.shallow) this.#scanned(arg);
      else this.context.meter.weigh(arg);
    }
    const value = builtin.run(args, this.context);
    return builtin.shallow ? value : this.#built(value);
  }

  #closure(body: SyntaxNode, names: Names): Closure {
    return (item, index, accumulator) => {
      const counted = { name: '#index', value: BigInt(index), outer: names };
      const outer =
        accumulator === undefined ? counted : { name: '#acc', value: accumulator, outer: counted };
      return this.run(body, { name: '#', value: item, outer });
    };
  }

  /** Pays for reading a string, which even indexing must do to find a byte. */
  #scanned(value: Value): Value {
    if (typeof value === 'string') this.context.meter.spend(value.length / 16);
    return value;
  }

  /** Pays for a new string or array, and holds it to the size limit. */
  #built(value: Value): Value {
    if (typeof value === 'string' || isList(value)) checkSize(value.length);
    if (isList(value)) this.context.meter.spend(value.length);
    return this.#scanned(value);
  }
}
