import { compileJsonPath } from './json-path.ts';

const document = {
  ok: false,
  none: null,
  'error-rate': 0.5,
  'app.kubernetes.io/name': 'shop',
  checks: [
    { name: 'db', up: true, ms: 12 },
    { name: 'a)b', up: false, ms: 250.5, detail: { why: 'slow' } },
  ],
};

it.each<[string, unknown]>([
  ['{$}', document],
  ['{ .ok }\n', false],
  ['{$.none}', null],
  ['{$.error-rate}', 0.5],
  [String.raw`{.app\.kubernetes\.io/name}`, 'shop'],
  [String.raw`{['app\.kubernetes\.io/name']}`, 'shop'],
  ["{.checks[1]['detail.why']}", 'slow'],
  ['{.checks[-1].ms}', 250.5],
  ['{.checks[*].name}', 'db'],
  ['{.checks[1:].ms}', 250.5],
  ['{.checks[1,0].ms}', 250.5],
  ['{.checks[1].detail.*}', 'slow'],
  ['{..why}', 'slow'],
  ['{.checks[?(@.name=="a)b")].ms}', 250.5],
  ["{.checks[?(@.name != 'db')].ms}", 250.5],
  ['{.checks[?(@.ms > 100.0)].up}', false],
  ['{.checks[?(@.up==true)].name}', 'db'],
  ['{.checks[?(@.detail)].ms}', 250.5],
  ['{.missing}', undefined],
  ['{.checks[2]}', undefined],
  ['{.checks.length}', undefined],
  ['{.constructor}', undefined],
  ['{.checks[?(@.ms=="12")]}', undefined],
])('%s', (path, expected) => {
  expect(compileJsonPath(path)(document)[0]).toEqual(expected);
});

it.each([
  ['{.checks[*].ms}', [12, 250.5]],
  ['{range .checks[*]}{.name}{end}', ['db', 'a)b']],
  ['{$.ok}{$.none}', [false]],
  ['{.checks[?(@.name!="}")].up} and so on', [true, false]],
])('%s finds %j', (path, expected) => expect(compileJsonPath(path)(document)).toEqual(expected));

it.each([
  ['$.ok', 'an expression in braces'],
  ['{length(.checks)}', 'cannot be read from "length'],
  ['{.checks[one]}', '[one] is not an index'],
  ['{.checks[?(@.name=~"d")]}', '=~ is not a comparison'],
  [`{${'.a'.repeat(500)}}`, 'longer than 1000'],
])('refuses malformed path %#', (path, problem) => {
  expect(() => compileJsonPath(path)).toThrow(problem);
});

it('gives up on a path that multiplies its work', () => {
  const deep = JSON.parse('['.repeat(30) + ']'.repeat(30));
  expect(() => compileJsonPath(`{${'[0,0]'.repeat(29)}.x}`)(deep)).toThrow('visits more than');
});
