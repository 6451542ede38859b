import fc from 'fast-check';
import type { Value } from '../../shared/analysis/expr/index.ts';

/** Forms of expression by the sort of value they give. `<N>` is a hole for sort N. The first line of each sort has no holes. */
// prettier-ignore
const grammar: Record<string, string[][]> = {
  I: [
    ['0', '1', '2', '3', '7', '-1', '-2', '10', '1_000', '0x1F', '0b101', '9223372036854775807'],
    ['<I> + <I>', '<I> - <I>', '<I> * <I>', '<I> % <I>', '-<I>', 'abs(<I>)', 'len(<L>)', 'len(<S>)', 'len(<M>)', 'int(<N>)',
      'int(<S>)', 'asInt(<N>)', 'count(<L>, <P>)', 'indexOf(<S>, <S>)', 'lastIndexOf(<S>, <S>)', 'findIndex(<L>, <P>)',
      'findLastIndex(<L>, <P>)', 'max(<I>, <I>)', '<B> ? <I> : <I>', 'bitand(<I>, <I>)', 'bitxor(<I>, <I>)', 'bitshl(<I>, <I>)',
      'bitushr(<I>, <I>)', '(<T>).Year()', '(<T>).Hour()', '(<T>).YearDay()', '(<T>).Unix()', '(<D>).Milliseconds()'],
  ],
  N: [
    ['0.0', '0.5', '.95', '1.0', '2.5', '-1.5', '1e3', '1e-7', '1234567.0', '1', '2', '100'],
    ['<I>', '<N> + <N>', '<N> - <N>', '<N> * <N>', '<N> / <N>', '<N> ** 2', '2 ^ <I>', '-<N>', '+<N>', 'abs(<N>)', 'ceil(<N>)',
      'floor(<N>)', 'round(<N>)', 'float(<S>)', 'asFloat(<N>)', 'asFloat(<S>)', 'min(<N>, <N>)', 'max(<N>, <N>, <N>)', 'max(<L>)',
      'sum(<L>)', 'sum(<L>, # * 2)', 'mean(<L>)', 'median(<L>)', '(<L>)[<I>]', '(<L>)[0]', 'first(<L>)', 'last(<L>)', 'get(<L>, <I>)',
      'find(<L>, <P>)', 'findLast(<L>, <P>)', 'reduce(<L>, #acc + #)', 'reduce(<L>, #acc * # + #index, <N>)', '(<M>).a', '(<M>)["b"]',
      '((<M>).z ?? <N>)', '((<M>)?.z?.y ?? <N>)', '<B> ? <N> : <N>', '(if <B> { <N> } else { <N> })', '(let v = <N>; v * v)',
      '(<L> | sum())', '(<D>).Seconds()', '(<D>).Hours()', 'default(result, <N>)'],
  ],
  S: [
    ['""', '"a"', "'b'", '"abc"', '"a,b,c"', '" Ab "', '"12"', '"-0.5"', '"NaN"', '"héllo"', '"\\n\\u00e9\\x41"', '"<&>"', '`a\\b`'],
    ['<S> + <S>', 'upper(<S>)', 'lower(<S>)', 'trim(<S>)', 'trim(<S>, <S>)', 'trimPrefix(<S>, <S>)', 'trimSuffix(<S>, <S>)',
      'replace(<S>, <S>, <S>)', 'replace(<S>, <S>, <S>, <I>)', 'repeat(<S>, <I>)', 'join(<W>, <S>)', '(<S>)[<I>:<I>]', '(<S>)[1:]',
      'string(<A>)', 'type(<A>)', 'toJSON(<A>)', 'toBase64(<S>)', 'fromBase64(toBase64(<S>))', '(<S> | upper())', '(<W>)[<I>]',
      '<B> ? <S> : <S>', '(<D>).String()', '(<T>).Format("Mon Jan 2 2006 15:04:05Z07:00")'],
  ],
  B: [
    ['true', 'false'],
    ['<N> < <N>', '<N> <= <N>', '<N> > <N>', '<N> >= <N>', '<N> == <N>', '<N> != <N>', '<N> < <N> <= <N>', '<S> < <S>', '<S> == <S>',
      '<T> < <T>', '<D> >= <D>', '<A> == <A>', '<A> != nil', '<B> && <B>', '<B> || <B>', '<B> and <B>', '<B> or <B>', '!(<B>)',
      'not <B>', '<N> in <L>', '<N> not in <L>', '<S> in <W>', '<S> in <M>', '<S> contains <S>', '<S> not contains <S>',
      '<S> startsWith <S>', '<S> endsWith <S>', '<S> matches <R>', 'all(<L>, <P>)', 'any(<L>, <P>)', 'none(<L>, <P>)',
      'one(<L>, <P>)', 'all([<M>, <M>], {.a > <N>})', 'isNaN(<N>)', 'isInf(<N>)', 'isNil(result)', 'hasPrefix(<S>, <S>)',
      'hasSuffix(<S>, <S>)', '(<T>).Before(<T>)', '<B> ? <B> : <B>', '<B> ?: <B>'],
  ],
  P: [['# > 1', '{# <= 0.5}', '# == 2', '{ # != 0 }'], ['# < <N>', '{# >= <N>}', '# > 0 && <B>']],
  R: [['"^a"', '"(?i)B+"', '"^\\\\d+$"', '"[[:alpha:]]{2,}"', '"\\\\pL$"', '"a|,"', '"(?=a)"', '"(a)\\\\1"', '"^.{5}$"'], ['<S>']],
  L: [
    ['[]', '[1, 2, 3]', '[0.5, 2, -1]', '[2.0, 2, 0.25,]', '1..4'],
    ['[<N>]', '[<N>, <N>, <N>]', '<I> % 5..<I> % 9', '(<L>)[<I>:<I>]', '(<L>)[:<I>]', 'filter(<L>, <P>)', 'map(<L>, # * <N>)',
      'map(<L>, #index)', '(<L> | filter(<P>) | map({# + 1}))', 'sort(<L>)', 'sort(<L>, "desc")', 'take(<L>, <I>)', 'reverse(<L>)',
      'concat(<L>, <L>)', 'flatten([<L>, [<L>]])', 'uniq(<L>)', 'sort(values(<M>))', 'map(sortBy([<M>, <M>], "a"), .a)',
      'map(sortBy([<M>, <M>], .a, "desc"), .a)', 'groupBy(<L>, # > 1)[true]', 'fromJSON(toJSON(<L>))'],
  ],
  W: [['["a", "b"]'], ['[<S>, <S>]', 'split(<S>, <S>)', 'split(<S>, <S>, <I>)', 'splitAfter(<S>, <S>)', 'sort(keys(<M>))']],
  M: [['{a: 1, b: 2.5}', '{"a": 0.5}', '{}'], ['{a: <N>, b: <N>}', '{(<S>): <N>}', 'fromPairs(toPairs(<M>))', 'fromJSON(toJSON(<M>))']],
  D: [
    ['duration("5m")', 'duration("1h30m")', 'duration("-1.5s")', 'duration("250ms")', 'duration("0")'],
    ['<D> + <D>', '<D> - <D>', '<T> - <T>', '<D> * 3', '(<T>).Sub(<T>)', '(<D>).Round(<D>)'],
  ],
  T: [
    ['date("2024-01-31")', 'date("2023-08-14T10:20:30Z")', 'date("2023-08-14T10:20:30.5+02:00")', 'date("2024-02-29 23:59:59")',
      'date("14/08/2023", "02/01/2006")', 'date("Mon, 14 Aug 2023 10:00:00 UTC")', 'date("2023-08-14 09:00", "2006-01-02 15:04", "Europe/Zurich")'],
    ['<T> + <D>', '<T> - <D>', '(<T>).Add(<D>)', '(<T>).Truncate(<D>)', '(<T>).AddDate(0, 1, 1)', '(<T>).UTC()'],
  ],
  A: [['nil', 'result'], ['<N>', '<S>', '<B>', '<L>', '<M>', '<W>', '<D>', '<T>']],
};

/** What providers give, with the ways to read each sort from it. */
const results: { values: Value[]; reads: Record<string, string[]> }[] = [
  { values: [0, 0.97, 42, -3.5, NaN, Infinity], reads: { N: ['result'] } },
  { values: [[0.5], [1, 2, 0.25], [], [NaN], [3, NaN, 1]], reads: { L: ['result'], N: ['result[0]'] } },
  { values: ['ok', '0.5'], reads: { S: ['result'] } },
  { values: [null], reads: { N: ['default(result, 0)', '(result ?? 1)'] } },
  {
    values: [{ a: 2, ok: true, name: 'web', data: { a: 0.1, b: 3 }, rows: [{ a: 1.5 }, { a: 0 }] }],
    reads: {
      N: ['result.a', 'result.data.b', 'result.rows[0].a', 'result?.absent'],
      B: ['result.ok'],
      S: ['result.name'],
      M: ['result.data'],
      L: ['map(result.rows, .a)'],
    },
  },
];

export interface Case {
  source: string;
  result: Value;
}

/** Mostly well-typed expressions. One hole in 30 gets the wrong sort, and brackets are often left out to try precedence. */
export function cases(depth: number): fc.Arbitrary<Case> {
  return fc.gen().map((draw) => {
    const below = (size: number) => draw(() => fc.noBias(fc.nat(size - 1)));
    const pick = <T>(items: T[]) => items[below(items.length)]!;
    const { values, reads } = pick(results);

    const write = (sort: string, room: number): string => {
      const [leaves, forms] = grammar[sort]!;
      if (room === 0 || (room < depth && below(4) === 0))
        return pick(below(2) ? leaves! : (reads[sort] ?? leaves!));
      return pick(forms!).replace(/<([A-Z])>/g, (_, hole: string) => {
        const text = write(below(30) === 0 ? 'A' : hole, room - 1);
        return hole !== 'P' && text.includes(' ') && below(3) > 0 ? `(${text})` : text;
      });
    };
    return { source: write(pick(['B', 'B', 'N', 'I', 'S', 'L', 'A']), depth), result: pick(values) };
  });
}
