import fc from 'fast-check';
import { templateCases, templateData } from '../../test/support/template-cases.ts';
import { TIME_FUNCTIONS } from './functions.ts';
import { checkTemplate, renderTemplate, TemplateError } from './index.ts';

const NOW = new Date('2030-01-01T12:00:00Z');
const render = (source: string, data: any = templateData) => renderTemplate(source, data, NOW);

it.each(templateCases)('renders %s as Go does', (source, text) => {
  expect(render(source)).toBe(text);
});

it("has Argo's functions of time, and compares whole numbers with others", () => {
  const source = '{{((call .time.Now).Sub (call .time.Parse "2030-01-01T11:30:00Z")).Minutes}} {{eq .n 2}}';
  expect(render(source, { time: TIME_FUNCTIONS, n: 2 })).toBe('30 true');
});

it.each([
  ['{{env "HOME"}}', /no function "env"/],
  ['{{getHostByName "example.com"}}', /no function "getHostByName"/],
  ['a\n{{if 1}}', /\{\{end\}\} is missing.*2/],
  ['{{end}}', /closes nothing/],
  ['{{.a', /unclosed/],
  ['{{(1}}', /unclosed \(/],
  ['{{"\\q"}}', /unknown escape/],
  [`{{${'('.repeat(500)}`.padEnd(600, ')') + '}}', /nested more than/],
  ['x'.repeat(100_001), /limited to 100000/],
])('refuses case %# before it has any data', (source, problem) => {
  expect(() => checkTemplate(source)).toThrow(problem);
});

it.each([
  ['{{range until 9999}}{{range until 9999}}{{end}}{{end}}', /steps/],
  ['{{define "a"}}{{template "a"}}{{end}}{{template "a"}}', /nested more than/],
  ['{{range 99999}}ab{{end}}', /output is over/],
  ['{{repeat 999999999 "ab"}}', /more than 1000000/],
  ['{{$s := "ab"}}{{range 99}}{{$s = cat $s $s}}{{end}}', /more than/],
  ['{{$l := list}}{{range 99}}{{$l = list $l $l}}{{end}}', /steps/],
  ['{{replace "" (repeat 9999 "a") (repeat 9999 "b")}}', /more than/],
  ['{{div 1 0}}', /division by zero/],
  ['{{$nothing}}', /not defined/],
  ['{{"a".b}}', /function takes arguments/],
  ['{{call .rollout.metadata.name}}', /cannot call/],
])('stops %s', (source, problem) => {
  expect(() => render(source)).toThrow(problem);
});

it('reads nothing of JavaScript through a map', () => {
  expect(render('{{.constructor}}{{index . "__proto__"}}')).toBe('<no value><no value>');
});

it('keeps any value inside the JSON string that it is put in', () => {
  const text = fc.string({ unit: fc.constantFrom('"', '\\', '\n', ',', ':', '}', 'n', 'é', '\0') });
  fc.assert(
    fc.property(text, (value) => {
      const parsed = JSON.parse(render(' [{"a": "\\"{{.}}", "b": {{toJson .}}, "c": 1}]', value));
      expect(parsed).toEqual([{ a: expect.stringMatching(/^"/), b: value, c: 1 }]);
      // A value that is escaped already is left as it is.
      expect(value.includes('\\') || parsed[0].a === `"${value}`).toBe(true);
    }),
    { seed: 1, numRuns: 300 },
  );
  expect(render('[prod] "{{.}}"', 'a"b')).toBe('[prod] "a"b"');
});

it('gives text or a TemplateError, whatever the template', () => {
  const words = fc.constantFrom(...templateCases.flatMap(([source]) => source.split(/(\{\{|\}\}| )/)));
  const action = fc.array(words, { maxLength: 5 }).map((some) => `{{${some.join(' ')}}}`);
  const outcomeOf = (source: string) => {
    try {
      return typeof render(source);
    } catch (error) {
      return error instanceof TemplateError ? 'refused' : `${source}: ${String(error)}`;
    }
  };
  const outcomes = fc.sample(action, { seed: 1, numRuns: 5000 }).map(outcomeOf);
  expect(new Set(outcomes)).toEqual(new Set(['string', 'refused']));
});
