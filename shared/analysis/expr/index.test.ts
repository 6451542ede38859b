import { Duration, evaluate, ExprError } from './index.ts';

const now = new Date('2030-01-31T12:00:00Z');
const rows = [
  { name: 'b', value: '2' },
  { name: 'a', value: '1.5' },
];
const run = (source: string, result: any = { rows, matches: 3 }) => evaluate(source, { result }, { now });

describe('values', () => {
  it.each<[string, unknown]>([
    ['1 + 2 * 3 - 0x10 % 0b11', 6n],
    ['4 / 2', 2],
    ['1 + 1.0', 2],
    ['-2 ** 2 ^ 3', -256],
    ['9223372036854775807 + 1', -(2n ** 63n)],
    ['9007199254740993 > 9007199254740992', true],
    ['1 == 1.0 and not false /* so */ // far', true],
    ['1 < 2 < 2', false],
    ['1 + 1 not in 1..3', false],
    ['"name" in result.rows[0]', true],
    ['result.matches', 3],
    ['result.rows[-1]["name"]', 'a'],
    ['(1..5)[1:-1]', [2n, 3n, 4n]],
    ['result.absent?.a.b ?? "none"', 'none'],
    ['result.absent?.[0]', null],
    ['false ? 1 : true ? 2 : 3', 2n],
    ['if false { 1 } else if true { 2 } else { 3 }', 2n],
    ['let x = 2; let y = x * x; y + x', 6n],
    ['all([1], # < 2) && all([1], {# < 2}) && all(result.rows, {asFloat(.value) >= 1})', true],
    ['map([[1, 2], [3]], sum(#, # * 2))', [6n, 6n]],
    ['result.rows | sortBy(.name) | map(.name + string(#index)) | join("-")', 'a0-b1'],
    ['sortBy(result.rows, "name", "desc")[0].name', 'b'],
    ['reduce(1..4, #acc * #)', 24n],
    ['let g = groupBy(1..3, # % 2); [g[1], g[7]]', [[1n, 3n], []]],
    [
      '[median([4, 1, 2, 3]), round(-2.5), max([1, 2.5], 2), asInt("12"), int(-1.9)]',
      [2.5, -3, 2.5, 12n, -1n],
    ],
    ['[len("é"), indexOf("éa", "a"), "\\u00e9\\t", `\\d`]', [2n, 2n, 'é\t', '\\d']],
    [
      '[split("a,b,c", ",", 2), replace("aaa", "a", "$&", 2), trim("xax", "x")]',
      [['a', 'b,c'], '$&$&a', 'a'],
    ],
    ['"Canary-12" matches "(?i)^canary-\\\\d+$"', true],
    [
      'string([1.0, 1234567.0, nil, {b: 1, a: duration("90m")}])',
      '[1 1.234567e+06 <nil> map[a:1h30m0s b:1]]',
    ],
    ['toJSON({b: [], a: "<"})', '{\n  "a": "\\u003c",\n  "b": []\n}'],
    ['now() - duration("5m")', new Date('2030-01-31T11:55:00Z')],
    ['now() - date("2030-01-31T12:59:58.5+01:00")', new Duration(1_500_000_000n)],
    ['now().AddDate(0, 1, 0).Format("2006-01-02")', '2030-03-03'],
    ['now().In(timezone("Asia/Tokyo")).Hour()', 21n],
    ['default(1, 2).matches', 3],
  ])('%s', (source, value) => {
    expect(run(source)).toEqual(value);
  });

  it('sees only own data', () => {
    expect(run('[result.constructor, result.__proto__, "toString" in result]')).toEqual([null, null, false]);
    expect(run('let m = {"__proto__": {x: 1}}; [m.x, keys(m)]')).toEqual([null, ['__proto__']]);
    expect(() => run('result.rows.length')).toThrow('cannot read "length" from array');
    expect(() => run('constructor')).toThrow('unknown name constructor');
    expect(() => run('now().getTime()')).toThrow('unknown method getTime');
  });
});

describe('errors', () => {
  it.each<[string, unknown, string]>([
    ['', 1, 'expected a value, found the end (column 1)'],
    ['result = 1', 1, 'expected an operator or the end, found "=" (column 8)'],
    ['result < 5m', 1, '"5m" is not a number (column 10)'],
    ['result == "ok', 'ok', 'this " is never closed (column 11)'],
    ['result matches "\\d"', '1', 'unknown escape \\d; a backslash is written \\\\ (column 17)'],
    ['true &&\r\n  nope\r\n', 1, 'unknown name nope (line 2, column 3)'],
    ['result ?? 0 < 1', 1, '?? and < cannot be mixed without parentheses (column 13)'],
    ['# > 1', 1, '# has no meaning here (column 1)'],
    ['result != 0', [1], '!= is not defined on array and int (column 8)'],
    ['result[0] != "0"', [1], '!= is not defined on float and string (column 11)'],
    ['true || result', 1, 'expected bool, got float (column 9)'],
    ['result % 2', 4, '% is not defined on float and int (column 8)'],
    ['result.a < 1', { a: '0' }, '< is not defined on string and int (column 10)'],
    ['result[2]', [1], 'index 2 is out of range: the length is 1 (column 7)'],
    ['1 % 0', 1, 'integer division by zero (column 3)'],
    ['len()', 1, 'len takes 1 argument, not 0 (column 1)'],
    ['upper(result.a)', { a: 1 }, 'argument 1 of upper must be string, not float (column 1)'],
    ['asFloat(result)', '', '"" is not a float (column 1)'],
    ['asInt(result)', Infinity, 'Infinity does not fit in an int (column 1)'],
  ])('%j', (source, result, message) => {
    expect(() => run(source, result)).toThrow(new ExprError(message));
  });

  it('refuses what RE2 lacks, even in a branch that is not taken', () => {
    expect(() => run('true || "a" matches "(?=a)"')).toThrow(/regexp.*\(column 13\)/);
  });
});

describe('limits', () => {
  const doubling = Array.from({ length: 40 }, (_, i) => `let a${i + 1} = [a${i}, a${i}];`).join('');

  it.each([
    ['a long source', `1${' '.repeat(8192)}`, 'longer than 8192'],
    ['deep brackets', '('.repeat(4000), 'nested more than 128'],
    ['a run of prefixes', '!'.repeat(4000), 'nested more than 128'],
    ['a run of operators', `1${'+1'.repeat(4000)}`, 'nested more than 128'],
    ['a deep value', 'string(reduce(1..9999, [#acc], 0))', 'nested more than 128'],
    ['a huge range', '1..9223372036854775807', 'more than 1000000 items'],
    ['a huge string', 'replace(repeat("a", 99999), "a", repeat("b", 99999))', 'more than 1000000 items'],
    ['a doubling string', 'reduce(1..99, #acc + #acc, "a")', 'more than 1000000 items'],
    ['a long pattern', '"a" matches repeat("a", 1001)', 'limited to 1000'],
    ['a quadratic search', 'repeat("a", 999999) contains repeat("a", 9999) + "b"', 'more than 2000000 steps'],
    ['nested loops', 'all(1..9999, all(1..9999, true))', 'more than 2000000 steps'],
    ['a value that shares its parts', `let a0 = 1; ${doubling} a40`, 'more than 2000000 steps'],
  ])('refuses %s', (_, source, message) => {
    expect(() => run(source)).toThrow(message);
  });

  it('has room for a range query of 100,000 points', () => {
    expect(run('all(result, # < 1) && mean(result) < 1', Array(100_000).fill(0.5))).toBe(true);
  });

  it('matches a pattern that would make a backtracking engine hang', () => {
    expect(run('result matches "^(a+)+$"', `${'a'.repeat(5000)}!`)).toBe(false);
  });
});
