/** Kubernetes' JSONPath, which differs from RFC 9535: braces, `a\.b` for a dot in a key, hyphens in names. */

const MAX_LENGTH = 1000;
const MAX_MATCHES = 1000;
const MAX_VISITS = 2_000_000;

type Visit = () => void;
type Step = (value: unknown, visit: Visit) => Iterable<unknown>;

const NAME = String.raw`(?:\\.|[^\s\\.,[\]$@{}])`;
const QUOTED = String.raw`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`;
const TOKEN = new RegExp(
  [
    String.raw`[\s$@]`,
    String.raw`(?<descend>\.(?=\.))?\.(?<name>${NAME}*)`,
    String.raw`\[\?\((?<filter>(?:${QUOTED}|[^"')])*)\)\]`,
    String.raw`\[(?<selectors>[^\]]*)\]`,
  ].join('|'),
  'gy',
);

const COMPARISONS: Record<string, <T>(left: T, right: T) => boolean> = {
  '==': (left, right) => left === right,
  '!=': (left, right) => left !== right,
  '<': (left, right) => left < right,
  '<=': (left, right) => left <= right,
  '>': (left, right) => left > right,
  '>=': (left, right) => left >= right,
};

const EXPRESSION = String.raw`\{((?:${QUOTED}|[^"'}])*)\}`;
const TEMPLATE = new RegExp(String.raw`^(?:\{\s*range\s([^{}]*)\})?${EXPRESSION}(.*)$`, 's');

/** As in Argo, only a template's first expression counts. Inside a `range`, it goes on from the range's own path. */
export function splitTemplate(template: string): { path: string; rest: string } | undefined {
  const [, range, path, rest = ''] = TEMPLATE.exec(template.slice(0, MAX_LENGTH).trim()) ?? [];
  if (path === undefined) return undefined;
  return { path: `${range ?? ''} ${path}`, rest: range ? rest.replace(/\{\s*end\s*\}/, '') : rest };
}

/** Gives a function that finds every match. Throws if the path is malformed. */
export function compileJsonPath(template: string): (document: unknown) => unknown[] {
  if (template.length > MAX_LENGTH) throw new Error(`it is longer than ${MAX_LENGTH} characters`);
  const path = splitTemplate(template)?.path;
  if (path === undefined) throw new Error('it must begin with an expression in braces, such as {$.data.ok}');
  const steps = parse(path);
  return (document) => {
    let visits = 0;
    const visit = () => {
      if (++visits > MAX_VISITS) throw new Error(`The jsonPath visits more than ${MAX_VISITS} values`);
    };
    const found = [];
    for (const match of matches(steps, document, visit)) {
      if (found.push(match) > MAX_MATCHES)
        throw new Error(`The jsonPath has more than ${MAX_MATCHES} matches`);
    }
    return found;
  };
}

function* matches(steps: Step[], value: unknown, visit: Visit, index = 0): Generator<unknown, undefined> {
  visit();
  const step = steps[index];
  if (!step) yield value;
  else for (const child of step(value, visit)) yield* matches(steps, child, visit, index + 1);
}

const first = (steps: Step[], value: unknown, visit: Visit): unknown =>
  matches(steps, value, visit).next().value;

function parse(path: string): Step[] {
  const steps: Step[] = [];
  let read = 0;
  for (const { 0: token, groups = {} } of path.matchAll(TOKEN)) {
    read += token.length;
    const { descend, name, filter, selectors } = groups;
    if (descend) steps.push(descendants);
    if (name) steps.push(name === '*' ? children : member(name));
    if (filter !== undefined) steps.push(where(filter));
    if (selectors !== undefined) {
      const alternatives = selectors.split(',').map((each) => selector(each.trim()));
      steps.push(function* (value, visit) {
        for (const each of alternatives) yield* each(value, visit);
      });
    }
  }
  if (read < path.length) throw new Error(`it cannot be read from ${JSON.stringify(path.slice(read))}`);
  return steps;
}

const isContainer = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;

const children = (value: unknown): unknown[] => (isContainer(value) ? Object.values(value) : []);

function* descendants(value: unknown): Iterable<unknown> {
  yield value;
  for (const child of children(value)) yield* descendants(child);
}

function member(escaped: string): Step {
  const name = escaped.replaceAll('\\', '');
  return (value) =>
    isContainer(value) && !Array.isArray(value) && Object.hasOwn(value, name) ? [value[name]] : [];
}

function selector(text: string): Step {
  const key = /^'([^']*)'$/.exec(text)?.[1];
  if (key !== undefined) {
    // Even in quotes, a dot that is not escaped leads to a member.
    const members = key.split(/(?<!\\)\./).map(member);
    return (value, visit) => [first(members, value, visit)].filter((found) => found !== undefined);
  }
  const range = /^(-?\d+)?(?:(:)(-?\d+)?(?::([1-9]\d*)?)?)?$/.exec(text === '*' ? ':' : text);
  if (!range || !text) throw new Error(`[${text}] is not an index, a slice or a name in single quotes`);
  const [, start = '0', isSlice, end = Infinity, stride = '1'] = range;
  return function* (value, visit) {
    const list: unknown[] = Array.isArray(value) ? value : [];
    const from = Number(start);
    const chosen = isSlice ? list.slice(from, Number(end)) : [list.at(from)];
    for (const [index, item] of chosen.entries()) {
      visit();
      if (item !== undefined && index % Number(stride) === 0) yield item;
    }
  };
}

function where(filter: string): Step {
  const [, left = filter, operator, right = ''] = /^([^!<>=]+)([!<>=~]+)(.+)$/s.exec(filter) ?? [];
  const compare = operator && COMPARISONS[operator];
  if (operator && !compare) throw new Error(`${operator} is not a comparison`);
  const [leftOf, rightOf] = [operand(left), operand(right)];
  return function* (value, visit) {
    for (const item of Array.isArray(value) ? (value as unknown[]) : []) {
      const [a, b] = [first(leftOf, item, visit), first(rightOf, item, visit)];
      if (a !== undefined && (!compare || (typeof a === typeof b && compare(a, b)))) yield item;
    }
  };
}

function operand(source: string): Step[] {
  const text = source.trim();
  if (/^(["']).*\1$/s.test(text)) {
    const literal = text.slice(1, -1).replace(/\\(.)/g, '$1');
    return [() => [literal]];
  }
  if (/^[+-]?\d+(\.\d+)?$/.test(text)) return [() => [Number(text)]];
  return text === 'true' || text === 'false' ? [() => [text === 'true']] : parse(text);
}
