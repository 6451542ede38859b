import { fail, quote } from '../analysis/expr/error.ts';
import { checkDepth } from '../analysis/expr/limits.ts';
import type { Value } from '../analysis/expr/value.ts';

export type Operand = { fields: string[] } & (
  | { is: 'constant'; value: Value }
  /** The dot is the variable `.`. */
  | { is: 'variable'; name: string }
  | { is: 'function'; name: string }
  | { is: 'group'; pipeline: TemplatePipeline }
);

export interface TemplatePipeline {
  /** With `:=`, or else with `=`. */
  declares?: boolean;
  variables: string[];
  commands: Operand[][];
}

export type Piece = { at: number } & (
  | { is: 'text'; text: string }
  | { is: 'action'; pipeline: TemplatePipeline }
  | { is: 'if' | 'with' | 'range'; pipeline: TemplatePipeline; body: Piece[]; otherwise: Piece[] }
  | { is: 'template'; name: string; pipeline?: TemplatePipeline }
  | { is: 'break' | 'continue' }
);

export interface ParsedTemplate {
  pieces: Piece[];
  defined: Map<string, Piece[]>;
}

const TOKEN = new RegExp(
  [
    /(?<close>\s+-\}\}\s*|\s*\}\})/,
    /(?<space>\s+)/,
    /(?<comment>\/\*[^]*?\*\/)/,
    /(?<string>"(?:[^"\\\n]|\\.)*"|`[^`]*`)/,
    /(?<number>[-+]?(?:0x[\da-f]+|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?))/,
    /(?<field>\.[\p{L}_][\p{L}\d_]*)/u,
    /(?<variable>\$[\p{L}\d_]*|\.)/u,
    /(?<word>[\p{L}_][\p{L}\d_]*)/u,
    /(?<mark>:=|[=|(),])/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'iuy',
);

interface Token {
  type: string;
  text: string;
  /** No space comes before it, as in a chain of fields. */
  isJoined: boolean;
}

type Segment = { at: number } & ({ text: string } | { tokens: Token[] });

/** Text and actions in turn, with the space that `{{-` and `-}}` remove already gone. */
function* segmentsOf(source: string): Generator<Segment> {
  for (let at = 0; at < source.length;) {
    const open = source.indexOf('{{', at);
    if (open < 0) return yield { at, text: source.slice(at) };
    const trims = /^-\s/.test(source.slice(open + 2, open + 4));
    yield { at, text: trims ? source.slice(at, open).trimEnd() : source.slice(at, open) };
    const tokens: Token[] = [];
    at = open + (trims ? 3 : 2);
    for (let isJoined = false; ;) {
      TOKEN.lastIndex = at;
      const [type, text] = Object.entries(TOKEN.exec(source)?.groups ?? {}).find(([, found]) => found) ?? [];
      if (!type || !text)
        fail(at < source.length ? `unexpected ${quote(source.charAt(at))}` : 'unclosed {{', open);
      at += text.length;
      if (type === 'close') break;
      if (type !== 'space' && type !== 'comment') tokens.push({ type, text, isJoined });
      isJoined = type !== 'space';
    }
    if (tokens.length > 0) yield { at: open, tokens };
  }
}

const WORDS = new Map<string, Value>([
  ['true', true],
  ['false', false],
  ['nil', null],
]);

function unquoted(text: string): string {
  if (text.startsWith('`')) return text.slice(1, -1);
  const asJson = text.replace(/\\(?:x(..)|.)|\t/g, (whole, hex?: string) => {
    if (whole === '\t') return '\\t';
    return hex ? `\\u00${hex}` : whole;
  });
  try {
    return JSON.parse(asJson) as string;
  } catch {
    return fail(`${quote(text)} has an unknown escape`);
  }
}

const numberIn = (text: string): Value =>
  /^[-+]?(0x.+|\d+)$/i.test(text)
    ? BigInt(text.replace(/^[-+]/, '')) * (text.startsWith('-') ? -1n : 1n)
    : Number(text);

/** Parses Go's text/template. An unknown function is an error here, so that it is found before anything is sent. */
export function parseTemplate(source: string, isFunction: (name: string) => boolean): ParsedTemplate {
  const segments = segmentsOf(source);
  const defined: ParsedTemplate['defined'] = new Map();
  let tokens: Token[] = [];
  let at = 0;

  const take = (text: string) => tokens[0]?.text === text && !!tokens.shift();

  function operand(depth: number): Operand {
    const { type, text } = tokens.shift() ?? fail('a value is missing', at);
    const fields = type === 'field' ? [text.slice(1)] : [];
    const chained = () => {
      while (tokens[0]?.type === 'field' && tokens[0].isJoined)
        fields.push(tokens.shift()?.text.slice(1) ?? '');
      return fields;
    };
    if (type === 'string') return { is: 'constant', value: unquoted(text), fields };
    if (type === 'number') return { is: 'constant', value: numberIn(text), fields };
    if (type === 'field') return { is: 'variable', name: '.', fields: chained() };
    if (type === 'variable') return { is: 'variable', name: text, fields: chained() };
    if (WORDS.has(text)) return { is: 'constant', value: WORDS.get(text) ?? null, fields };
    if (type === 'word') {
      if (!isFunction(text)) fail(`there is no function ${quote(text)}`, at);
      return { is: 'function', name: text, fields: chained() };
    }
    if (text !== '(') fail(`unexpected ${quote(text)}`, at);
    const inner = pipeline(depth + 1);
    if (!take(')')) fail('unclosed (', at);
    return { is: 'group', pipeline: inner, fields: chained() };
  }

  function pipeline(depth: number): TemplatePipeline {
    checkDepth(depth, at);
    const sign = [1, 3].find(
      (index) => /^:?=$/.test(tokens[index]?.text ?? '') && tokens[0]?.type === 'variable',
    );
    const head = tokens.splice(0, sign ? sign + 1 : 0);
    const commands = [];
    do {
      const command = [operand(depth)];
      while (tokens[0] && !['|', ')'].includes(tokens[0].text)) command.push(operand(depth));
      commands.push(command);
    } while (take('|'));
    const variables = head.filter(({ type }) => type === 'variable').map(({ text }) => text);
    return { declares: head.at(-1)?.text === ':=', variables, commands };
  }

  function wholePipeline(): TemplatePipeline {
    const whole = pipeline(0);
    return tokens[0] ? fail(`unexpected ${quote(tokens[0].text)}`, at) : whole;
  }

  const name = () =>
    tokens[0]?.type === 'string' ? unquoted(tokens.shift()?.text ?? '') : fail('a name is missing', at);

  function branch(is: 'if' | 'with' | 'range', depth: number): Piece {
    const head = { is, at, pipeline: wholePipeline() };
    const { pieces: body, until } = list(depth + 1, ['else', 'end']);
    if (until === 'end') return { ...head, body, otherwise: [] };
    const isChained = is !== 'range' && take(is);
    return {
      ...head,
      body,
      otherwise: isChained ? [branch(is, depth + 1)] : list(depth + 1, ['end']).pieces,
    };
  }

  function list(depth: number, endings: string[]): { pieces: Piece[]; until?: string } {
    checkDepth(depth, at);
    const start = at;
    const pieces: Piece[] = [];
    for (let next = segments.next(); !next.done; next = segments.next()) {
      ({ at } = next.value);
      if ('text' in next.value) {
        pieces.push({ is: 'text', ...next.value });
        continue;
      }
      ({ tokens } = next.value);
      const until = endings.find(take);
      if (until) return { pieces, until };
      const control = (['if', 'with', 'range'] as const).find(take);
      const jump = control ? undefined : (['break', 'continue'] as const).find(take);
      if (control) pieces.push(branch(control, depth));
      else if (jump) pieces.push({ is: jump, at });
      else if (take('define')) defined.set(name(), list(depth + 1, ['end']).pieces);
      else if (take('template'))
        pieces.push({ is: 'template', at, name: name(), pipeline: tokens[0] && wholePipeline() });
      else if (['else', 'end'].some(take)) fail('this closes nothing', at);
      else pieces.push({ is: 'action', at, pipeline: wholePipeline() });
    }
    return endings.length > 0 ? fail('its {{end}} is missing', start) : { pieces };
  }

  return { pieces: list(0, []).pieces, defined };
}
