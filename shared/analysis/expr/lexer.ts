import { fail, quote } from './error.ts';
import { limits } from './limits.ts';
import { wrap } from './value.ts';

export type Token = { readonly text: string; readonly at: number } & (
  | { readonly type: 'name' | 'symbol' | 'item' | 'end' }
  | { readonly type: 'literal'; readonly value: string | number | bigint }
);

const wordOperators = new Set([
  'not',
  'in',
  'or',
  'and',
  'matches',
  'contains',
  'startsWith',
  'endsWith',
  'let',
]);

/** Tried in order. A number takes in any letters after it, so that `5m` is refused as one piece. */
const shapes = [
  ['blank', /\s+|\/\/.*|\/\*[^]*?\*\//y],
  ['unclosed', /\/\*/y],
  ['number', /0[xob]\w*|(?:\d[\d_]*(?:\.(?!\.)[\d_]*)?|\.\d[\d_]*)(?:e[+-]?)?\w*/iy],
  ['string', /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`/y],
  ['unclosed', /["'`]/y],
  ['name', /[\p{L}_$][\p{L}\p{Nd}_$]*/uy],
  ['item', /#\w*/y],
  ['symbol', /\?[.?]|\.\.|\|\||&&|\*\*|[=!<>]=|[-+*/%^!<>=?:;,.|()[\]{}]/y],
] as const;

export function tokenize(source: string): Token[] {
  if (source.length > limits.source) fail(`the expression is longer than ${limits.source} characters`);
  const tokens: Token[] = [];
  for (let at = 0; at < source.length;) {
    const { shape, text } = shapeAt(source, at);
    if (shape === 'unclosed') fail(`this ${text} is never closed`, at);
    else if (shape === 'number') tokens.push({ type: 'literal', value: readNumber(text, at), text, at });
    else if (shape === 'string') tokens.push({ type: 'literal', value: readString(text, at), text, at });
    else if (shape !== 'blank') tokens.push({ type: wordOperators.has(text) ? 'symbol' : shape, text, at });
    at += text.length;
  }
  return tokens;
}

function shapeAt(source: string, at: number) {
  for (const [shape, pattern] of shapes) {
    pattern.lastIndex = at;
    const text = pattern.exec(source)?.[0];
    if (text !== undefined) return { shape, text };
  }
  return fail(`unexpected character ${quote(String.fromCodePoint(source.codePointAt(at) ?? 0))}`, at);
}

function readNumber(text: string, at: number): number | bigint {
  const digits = text.replaceAll('_', '');
  if (/^(?:\d+|0x[\da-f]+|0o[0-7]+|0b[01]+)$/i.test(digits)) {
    const int = BigInt(digits);
    return int === wrap(int) ? int : fail(`${quote(text)} does not fit in an int`, at);
  }
  const float = Number(digits);
  return Number.isFinite(float) ? float : fail(`${quote(text)} is not a number`, at);
}

const escapes = new Map(Object.entries({ a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' }));

function readString(text: string, at: number): string {
  const body = text.slice(1, -1);
  if (text.startsWith('`')) return body;
  return body.replace(
    /\\([0-3][0-7]{2}|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)/g,
    (_, escape: string, offset: number) => {
      if (escape === '\\' || escape === text[0]) return escape;
      const code = /^\d{3}/.test(escape) ? parseInt(escape, 8) : parseInt(escape.slice(1), 16);
      if (code <= 0x10ffff) return String.fromCodePoint(code);
      return (
        escapes.get(escape) ??
        fail(`unknown escape \\${escape}; a backslash is written \\\\`, at + 1 + offset)
      );
    },
  );
}
