import { functions } from './builtins/index.ts';
import { takesClosure } from './builtins/signature.ts';
import { fail, quote } from './error.ts';
import { tokenize, type Token } from './lexer.ts';
import { checkDepth } from './limits.ts';
import {
  precedence,
  unaryPrecedence,
  type BinaryOperator,
  type SyntaxNode,
  type UnaryOperator,
} from './syntax.ts';

const spellings = new Map(Object.entries({ and: '&&', or: '||', not: '!', '^': '**' }));
const constants = new Map(Object.entries({ true: true, false: false, nil: null }));
const negatable = new Set(['in', 'matches', 'contains', 'startsWith', 'endsWith']);
const orderings = new Set(['<', '<=', '>', '>=']);

const symbolOf = ({ type, text }: Token) => (type === 'symbol' ? (spellings.get(text) ?? text) : '');
const isBinary = (symbol: string): symbol is BinaryOperator => Object.hasOwn(precedence, symbol);
const isUnary = (symbol: string): symbol is UnaryOperator => Object.hasOwn(unaryPrecedence, symbol);

export function parse(source: string): SyntaxNode {
  return new Parser(tokenize(source), { type: 'end', text: '', at: source.trimEnd().length }).whole();
}

class Parser {
  #position = 0;
  #depth = 0;
  /** How often a closure's item has been mentioned so far. */
  #mentions = 0;

  constructor(
    private readonly tokens: readonly Token[],
    private readonly end: Token,
  ) {}

  whole(): SyntaxNode {
    const node = this.#expression();
    return this.#peek() === this.end ? node : this.#unexpected('an operator or the end');
  }

  #expression(): SyntaxNode {
    checkDepth(++this.#depth, this.#peek().at);
    const node = this.#accept('let') ? this.#let() : this.#isIf() ? this.#if() : this.#ternary();
    this.#depth--;
    return node;
  }

  #let(): SyntaxNode {
    const { text: name, at } = this.#name();
    this.#expect('=');
    const value = this.#expression();
    this.#expect(';');
    return { type: 'let', name, value, body: this.#expression(), at };
  }

  #isIf(): boolean {
    return this.#peek().text === 'if';
  }

  #if(): SyntaxNode {
    const { at } = this.#take();
    const test = this.#expression();
    const yes = this.#block();
    this.#expect('else');
    return { type: 'conditional', test, yes, no: this.#isIf() ? this.#expression() : this.#block(), at };
  }

  #block(): SyntaxNode {
    this.#expect('{');
    return this.#closedBy('}');
  }

  #closedBy(bracket: string): SyntaxNode {
    const node = this.#expression();
    this.#expect(bracket);
    return node;
  }

  #ternary(): SyntaxNode {
    let test = this.#operators(this.#operand(), 0);
    while (this.#accept('|')) test = this.#operators(this.#call(this.#name(), [test]), 0);
    const { at } = this.#peek();
    if (!this.#accept('?')) return test;
    // `a ?: b` gives `a` when it holds, and `a` must be a bool.
    const yes: SyntaxNode = this.#accept(':') ? { type: 'literal', value: true, at } : this.#closedBy(':');
    return { type: 'conditional', test, yes, no: this.#expression(), at };
  }

  /** Extends `left` with every operator that binds at least as tightly as `floor`. */
  #operators(left: SyntaxNode, floor: number): SyntaxNode {
    let previous: { operator: BinaryOperator; right: SyntaxNode } | undefined;
    for (;;) {
      const { at, text } = this.#peek();
      const negated = text === 'not' && negatable.has(this.#peek(1).text);
      const operator = symbolOf(this.#peek(negated ? 1 : 0));
      if (!isBinary(operator) || precedence[operator] < floor) return left;
      if (previous?.operator === '??' && operator !== '??') {
        fail(`?? and ${operator} cannot be mixed without parentheses`, at);
      }
      this.#position += negated ? 2 : 1;
      const right = this.#tighterThan(precedence[operator] - (operator === '**' ? 1 : 0));
      if (previous && orderings.has(previous.operator) && orderings.has(operator)) {
        const next: SyntaxNode = { type: 'binary', operator, left: previous.right, right, at };
        left = { type: 'binary', operator: '&&', left, right: next, at };
      } else {
        left = { type: 'binary', operator, left, right, at };
      }
      if (negated) left = { type: 'unary', operator: '!', operand: left, at };
      previous = { operator, right };
    }
  }

  #tighterThan(level: number): SyntaxNode {
    checkDepth(++this.#depth, this.#peek().at);
    const node = this.#operators(this.#operand(), level + 1);
    this.#depth--;
    return node;
  }

  #operand(): SyntaxNode {
    const token = this.#peek();
    const { at } = token;
    const operator = symbolOf(token);
    if (isUnary(operator)) {
      this.#take();
      return { type: 'unary', operator, operand: this.#tighterThan(unaryPrecedence[operator]), at };
    }
    if (token.type === 'literal') {
      this.#take();
      return this.#suffixes({ type: 'literal', value: token.value, at });
    }
    if (token.type === 'item' || token.text === '.') {
      this.#mentions++;
      return this.#suffixes({ type: 'name', name: token.type === 'item' ? this.#take().text : '#', at });
    }
    return this.#suffixes(token.type === 'name' ? this.#named(this.#take()) : this.#bracketed());
  }

  #named(token: Token): SyntaxNode {
    const { text: name, at } = token;
    const value = constants.get(name);
    if (value !== undefined) return { type: 'literal', value, at };
    return this.#peek().text === '(' ? this.#call(token, []) : { type: 'name', name, at };
  }

  #bracketed(): SyntaxNode {
    const { at } = this.#peek();
    if (this.#accept('(')) return this.#closedBy(')');
    if (this.#accept('[')) return { type: 'array', items: this.#list(']', () => this.#expression()), at };
    if (this.#accept('{')) return { type: 'map', entries: this.#list('}', () => this.#entry()), at };
    return this.#unexpected('a value');
  }

  #entry(): [SyntaxNode, SyntaxNode] {
    const token = this.#peek();
    let key: SyntaxNode;
    if (token.type === 'name' || token.type === 'literal') {
      this.#take();
      const value = token.type === 'literal' && typeof token.value === 'string' ? token.value : token.text;
      key = { type: 'literal', value, at: token.at };
    } else {
      key = token.text === '(' ? this.#expression() : this.#unexpected('a map key');
    }
    this.#expect(':');
    return [key, this.#expression()];
  }

  #call({ text: name, at }: Token, piped: SyntaxNode[]): SyntaxNode {
    const builtin = functions.get(name) ?? fail(`unknown function ${name}`, at);
    this.#expect('(');
    const args = this.#list(')', (index) =>
      takesClosure(builtin, piped.length + index) ? this.#closure(name) : this.#expression(),
    );
    return { type: 'call', name, args: [...piped, ...args], at };
  }

  #closure(callee: string): SyntaxNode {
    const mentions = this.#mentions;
    const body = this.#peek().text === '{' ? this.#block() : this.#expression();
    if (callee !== 'sortBy' || this.#mentions > mentions) return body;
    // The older form, `sortBy(rows, "age")`, names a field.
    const { at } = body;
    return { type: 'member', target: { type: 'name', name: '#', at }, key: body, optional: false, at };
  }

  #suffixes(target: SyntaxNode): SyntaxNode {
    for (;;) {
      const optional = this.#accept('?.');
      const { at } = this.#peek();
      if (this.#accept('[')) target = this.#subscript(target, optional, at);
      else if (optional || this.#accept('.')) target = this.#field(target, optional);
      else return target;
    }
  }

  #subscript(target: SyntaxNode, optional: boolean, at: number): SyntaxNode {
    const from = this.#peek().text === ':' ? undefined : this.#expression();
    if (from && this.#accept(']')) return { type: 'member', target, key: from, optional, at };
    if (optional || !this.#accept(':')) this.#unexpected('"]"');
    return { type: 'slice', target, from, to: this.#accept(']') ? undefined : this.#closedBy(']'), at };
  }

  #field(target: SyntaxNode, optional: boolean): SyntaxNode {
    // A word such as `matches` is an operator everywhere but here.
    const { text: name, at } = /^[a-z]/.test(this.#peek().text) ? this.#take() : this.#name();
    if (!this.#accept('('))
      return { type: 'member', target, key: { type: 'literal', value: name, at }, optional, at };
    return { type: 'method', target, name, args: this.#list(')', () => this.#expression()), optional, at };
  }

  #list<T>(closer: string, item: (index: number) => T): T[] {
    const items: T[] = [];
    while (!this.#accept(closer)) {
      items.push(item(items.length));
      if (this.#peek().text !== closer && !this.#accept(',')) this.#unexpected(`"," or "${closer}"`);
    }
    return items;
  }

  #name(): Token {
    return this.#peek().type === 'name' ? this.#take() : this.#unexpected('a name');
  }

  #peek(ahead = 0): Token {
    return this.tokens[this.#position + ahead] ?? this.end;
  }

  #take(): Token {
    return this.tokens[this.#position++] ?? this.end;
  }

  #accept(text: string): boolean {
    const found = this.#peek().text === text;
    if (found) this.#position++;
    return found;
  }

  #expect(text: string): void {
    if (!this.#accept(text)) this.#unexpected(`"${text}"`);
  }

  #unexpected(wanted: string): never {
    const { type, text, at } = this.#peek();
    const found = type === 'end' ? 'the end' : type === 'literal' ? 'a literal' : quote(text);
    return fail(`expected ${wanted}, found ${found}`, at);
  }
}
