import { createHash } from 'node:crypto';
import { fail } from '../analysis/expr/error.ts';
import { checkSize } from '../analysis/expr/limits.ts';
import { compilePattern } from '../analysis/expr/operators.ts';
import { print } from '../analysis/expr/print.ts';
import { isNumber, type Value } from '../analysis/expr/value.ts';
import { taking, takingAll, type TemplateContext } from './conversions.ts';

const ENTITIES: Record<string, string> = {
  '<': '&lt;',
  '>': '&gt;',
  '&': '&amp;',
  '"': '&#34;',
  "'": '&#39;',
};
export const asHtml = (text: string): string => text.replace(/[<>&"']/g, (mark) => ENTITIES[mark] ?? mark);

const VERB = /%([-+0]*)(\d{0,3})(?:\.(\d{1,2}))?(.)/gs;

function printf(format: string, values: Value[]): string {
  const left = values.values();
  return format.replace(
    VERB,
    (_, flags: string, width: string, precision: string | undefined, verb: string) => {
      if (verb === '%') return verb;
      const { value, done } = left.next();
      if (done) return `%!${verb}(MISSING)`;
      let text = print(value);
      if (verb === 'q') text = JSON.stringify(text);
      else if (verb === 'f' && isNumber(value)) text = Number(value).toFixed(Number(precision ?? 6));
      else if (verb === 'x')
        text = typeof value === 'bigint' ? value.toString(16) : Buffer.from(text).toString('hex');
      else if (!'svdt'.includes(verb)) fail(`printf cannot apply %${verb} here`);
      else if (verb === 's' && precision) text = text.slice(0, Number(precision));
      if (flags.includes('+') && isNumber(value) && value >= 0) text = `+${text}`;
      return flags.includes('-')
        ? text.padEnd(Number(width))
        : text.padStart(Number(width), flags.includes('0') ? '0' : ' ');
    },
  );
}

function matcher(pattern: string, text: string, { meter }: TemplateContext) {
  const compiled = compilePattern(pattern, meter);
  meter.spend((compiled.programSize() * text.length) / 4);
  return compiled.matcher(text);
}

/** Each match costs as much as the first, since a search may run to the end of the text. */
function* matchesOf(pattern: string, text: string, context: TemplateContext) {
  for (const found = matcher(pattern, text, context); found.find();) {
    context.meter.spend(1 + text.length / 16);
    yield found;
  }
}

function replaceMatches(
  pattern: string,
  text: string,
  replacement: string,
  context: TemplateContext,
): string {
  let [result, end] = ['', 0];
  for (const found of matchesOf(pattern, text, context)) {
    const group = (_: string, braced?: string, bare?: string) => {
      const index = Number(braced ?? bare);
      const part = (index <= found.groupCount() && found.group(index)) || '';
      context.meter.spend(1 + part.length / 2);
      return part;
    };
    result += text.slice(end, found.start()) + replacement.replace(/\$(?:\{(\w+)\}|(\w+))/g, group);
    checkSize(result.length);
    end = found.end();
  }
  return result + text.slice(end);
}

function joined(parts: readonly string[], between: string): string {
  checkSize(parts.length * between.length);
  return parts.join(between);
}

function indent(width: bigint, text: string): string {
  checkSize(width);
  const margin = ' '.repeat(Math.max(Number(width), 0));
  return margin + joined(text.split('\n'), `\n${margin}`);
}

function trimAll(marks: string, text: string): string {
  const [unwanted, characters] = [new Set(marks), Array.from(text)];
  const isKept = (character: string) => !unwanted.has(character);
  return characters
    .slice(Math.max(characters.findIndex(isKept), 0), characters.findLastIndex(isKept) + 1)
    .join('');
}

const present = (values: readonly Value[]) => values.filter((value) => value !== null).map(print);
const ofText = (run: (text: string) => Value) => taking(['text'], run);
const searching = (run: (part: string, text: string) => Value) =>
  taking(['text', 'text'], (part, text, { meter }) => {
    meter.search(text, part);
    return run(part, text);
  });
const digest = (algorithm: string) => ofText((text) => createHash(algorithm).update(text).digest('hex'));

export const textFunctions = {
  print: takingAll('any', 0, (values) =>
    values
      .map((value, index) => {
        const isSpaced = index > 0 && typeof value !== 'string' && typeof values[index - 1] !== 'string';
        return (isSpaced ? ' ' : '') + print(value);
      })
      .join(''),
  ),
  println: takingAll('any', 0, (values) => `${values.map(print).join(' ')}\n`),
  printf: takingAll('any', 1, ([format = null, ...values]) => printf(print(format), values)),
  html: ofText(asHtml),
  js: ofText((text) =>
    text.replace(/[\\'"]|([<>&=\p{Cc}\u2028\u2029])/gu, (mark, coded?: string) =>
      coded ? `\\u${mark.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}` : `\\${mark}`,
    ),
  ),
  urlquery: ofText((text) =>
    new URLSearchParams({ '': text }).toString().slice(1).replaceAll('*', '%2A').replaceAll('%7E', '~'),
  ),
  toString: taking(['any'], print),
  upper: ofText((text) => text.toUpperCase()),
  lower: ofText((text) => text.toLowerCase()),
  title: ofText((text) => text.replace(/(?<![\p{L}\d_])\p{L}/gu, (letter) => letter.toUpperCase())),
  trim: ofText((text) => text.trim()),
  nospace: ofText((text) => text.replace(/\s/g, '')),
  trimAll: taking(['text', 'text'], trimAll),
  trimPrefix: searching((part, text) => (text.startsWith(part) ? text.slice(part.length) : text)),
  trimSuffix: searching((part, text) => (part && text.endsWith(part) ? text.slice(0, -part.length) : text)),
  contains: searching((part, text) => text.includes(part)),
  hasPrefix: searching((part, text) => text.startsWith(part)),
  hasSuffix: searching((part, text) => text.endsWith(part)),
  splitList: searching((part, text) => text.split(part)),
  split: searching((part, text) =>
    Object.fromEntries(text.split(part).map((each, index) => [`_${index}`, each])),
  ),
  replace: taking(['text', 'text', 'text'], (part, replacement, text, { meter }) => {
    meter.search(text, part);
    return joined(text.split(part), replacement);
  }),
  repeat: taking(['int', 'text'], (times, text) => {
    checkSize(times * BigInt(text.length));
    return text && text.repeat(Math.max(Number(times), 0));
  }),
  substr: taking(['int', 'int', 'text'], (start, end, text) =>
    text.slice(Math.max(Number(start), 0), end < 0 ? undefined : Number(end)),
  ),
  trunc: taking(['int', 'text'], (length, text) =>
    length < 0 ? text.slice(Number(length)) : text.slice(0, Number(length)),
  ),
  abbrev: taking(['int', 'text'], (width, text) =>
    width < 4 || text.length <= width ? text : `${text.slice(0, Number(width) - 3)}...`,
  ),
  indent: taking(['int', 'text'], indent),
  nindent: taking(['int', 'text'], (width, text) => `\n${indent(width, text)}`),
  quote: takingAll('any', 0, (values) =>
    present(values)
      .map((text) => JSON.stringify(text))
      .join(' '),
  ),
  squote: takingAll('any', 0, (values) =>
    present(values)
      .map((text) => `'${text}'`)
      .join(' '),
  ),
  cat: takingAll('any', 0, (values) => present(values).join(' ')),
  join: taking(['text', 'list'], (between, items) => joined(present(items), between)),
  plural: taking(['text', 'text', 'int'], (one, many, count) => (count === 1n ? one : many)),
  base: ofText((path) => path.split('/').findLast(Boolean) ?? (path ? '/' : '.')),
  b64enc: ofText((text) => Buffer.from(text).toString('base64')),
  b64dec: ofText((text) => Buffer.from(text, 'base64').toString()),
  sha1sum: digest('sha1'),
  sha256sum: digest('sha256'),
  regexMatch: taking(['text', 'text'], (...given) => matcher(...given).find()),
  regexFind: taking(
    ['text', 'text'],
    (...given) =>
      matchesOf(...given)
        .next()
        .value?.group() ?? '',
  ),
  regexFindAll: taking(['text', 'text', 'int'], (pattern, text, most, context) =>
    Array.from(matchesOf(pattern, text, context), (found) => found.group() ?? '').slice(
      0,
      most < 0 ? undefined : Number(most),
    ),
  ),
  regexReplaceAll: taking(['text', 'text', 'text'], replaceMatches),
};
