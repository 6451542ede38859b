import fc from 'fast-check';
import { withArguments } from './arguments.ts';
import { evaluate } from './expr/index.ts';

function fill(metric: object, x: string) {
  const result = withArguments({ name: 'm', provider: {}, ...metric }, (name) => ({ x, y: 'Y' })[name]);
  if (!result.ok) throw new Error(result.problem);
  return result.value as any;
}
const web = (fields: object, x: string) => fill({ provider: { web: fields } }, x).provider.web;
const url = (template: string, x: string) => web({ url: template }, x).url;
const query = (provider: string, template: string, x: string) =>
  fill({ provider: { [provider]: { query: template } } }, x).provider[provider].query;

describe('arguments', () => {
  it.each([
    ['{{args.x}}', 'https://api.example/a?b=c&d=e', 'https://api.example/a?b=c&d=e'],
    ['{{ args.x }}?s={{args.y}}', 'https://api.example/a', 'https://api.example/a?s=Y'],
    ['https://{{args.x}}/a', 'api.example:8443', 'https://api.example:8443/a'],
    ['http://prometheus:{{args.x}}', '9090', 'http://prometheus:9090'],
    ['https://api.example{{args.x}}', '/a/b', 'https://api.example/a/b'],
    ['https://me:{{args.x}}@api.example', 'p@ss/', 'https://me:p%40ss%2F@api.example'],
    ['https://api.example/repos/{{args.x}}', 'team/shop', 'https://api.example/repos/team/shop'],
    ['https://api.example/{{args.x}}/z', 'team%2Fshop', 'https://api.example/team%2Fshop/z'],
    ['https://api.example/{{args.x}}/z', 'a?b#c', 'https://api.example/a%3Fb%23c/z'],
    ['https://api.example?s={{args.x}}', 'a&b=100%', 'https://api.example?s=a%26b%3D100%25'],
    ['https://api.example?{{args.x}}', 'a=1&b=2#', 'https://api.example?a=1&b=2%23'],
  ])('in the URL %s, %s', (template, x, expected) => expect(url(template, x)).toBe(expected));

  it.each([
    ['https://api.example/a/{{args.x}}', '../b', 'climb out'],
    ['https://api.example/a/.{{args.x}}/c', '%2E', 'climb out'],
    ['https://{{args.x}}.api.example/a', 'other.example/', 'host name'],
    ['https://api.example:{{args.x}}', '1@other.example', 'host name'],
    ['{{args.z}}', '', 'provider.web.url: {{args.z}} is not a declared argument'],
    ['{{arg.x}}', '', 'is not a declared argument'],
    ['{{args.x}}'.repeat(300), 'x'.repeat(1000), 'limit'],
  ])('refuses case %#', (template, x, problem) => expect(() => url(template, x)).toThrow(problem));

  it.each([
    ['prometheus', 'up{job="{{args.x}}"}', 'a"} or vector(1) #', 'up{job="a\\"} or vector(1) #"}'],
    ['prometheus', 'up{job=~"{{args.x}}"}', 'a\\\\.b|c', 'up{job=~"a\\\\.b|c"}'],
    ['prometheus', '# don\'t\nup{job="{{args.x}}"}', 'a"\\', '# don\'t\nup{job="a\\"\\\\"}'],
    ['prometheus', 'up{ {{args.x}} }', 'job="a"', 'up{ job="a" }'],
    ['newRelic', "WHERE app = '{{args.x}}'", "o'clock", "WHERE app = 'o\\'clock'"],
    ['datadog', 'sum:errors{service:{{args.x}}}', 'shop', 'sum:errors{service:shop}'],
  ])('in the %s query %j', (provider, template, x, expected) =>
    expect(query(provider, template, x)).toBe(expected),
  );

  it('refuses what cannot be escaped', () => {
    expect(() => query('prometheus', 'up{job=`{{args.x}}`}', 'a`')).toThrow('would end the text');
    expect(() => query('influxdb', 'r.app == "{{args.x}}"', '${now()}')).toThrow('would end the text');
  });

  it('fills counts, bare numbers and keys, and expands nothing twice', () => {
    expect(fill({ count: '{{args.x}}', successCondition: 'result > {{args.x}}' }, '3')).toMatchObject({
      count: '3',
      successCondition: 'result > 3',
    });
    expect(web({ jsonBody: { '{{args.y}}': ['{{args.x}}', 1] } }, '"{{args.y}}$&').jsonBody).toEqual({
      Y: ['"{{args.y}}$&', 1],
    });
  });

  it('keeps a value in its field of a form', () => {
    const headers = [{ key: 'Content-Type', value: 'application/x-www-form-urlencoded' }];
    expect(web({ headers, body: 'a={{args.x}}&b=2' }, '1&b=3').body).toBe('a=1%26b%3D3&b=2');
  });

  it('keeps any value inside its string or parameter', () => {
    const anyText = expect.any(String);
    const unit = fc.constantFrom(...'ab"\'\\`\n\t &=#?%/{}é'.split(''));
    fc.assert(
      fc.property(fc.string({ unit }), fc.constantFrom('"', "'"), (x, quote) => {
        const { successCondition } = fill({ successCondition: `[${quote}{{args.x}}${quote}, "end"]` }, x);
        // A value that may have been escaped by hand is taken as it is.
        const text = /\\["'\\]/.test(x) ? anyText : x;
        expect(evaluate(successCondition, {}, { now: new Date(0) })).toEqual([text, 'end']);
        expect(JSON.parse(web({ body: '{"a": "{{args.x}}", "b": 1}' }, x).body)).toEqual({ a: text, b: 1 });
        expect([...new URL(url('http://api.example/?a={{args.x}}&b=1', x)).searchParams]).toEqual([
          ['a', /%[ab]{2}/.test(x) ? anyText : x],
          ['b', '1'],
        ]);
      }),
      { seed: 4, numRuns: 500 },
    );
  });
});
