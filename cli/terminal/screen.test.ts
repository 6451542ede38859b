import stringWidth from 'fast-string-width';
import { table, tree } from './layout.ts';
import { Screen } from './screen.ts';
import { duration, shellLine, toned } from './text.ts';

function printed(print: (screen: Screen) => void, { isTTY = true, columns = 40, env = {} } = {}): string {
  let text = '';
  const output: any = { write: (more: string) => (text += more), isTTY, columns };
  print(new Screen(output, output, env));
  return text;
}

it.each([
  [{}, '\u001b[31mno\u001b[39m\n'],
  [{ env: { NO_COLOR: '1' } }, 'no\n'],
  [{ env: { TERM: 'dumb' } }, 'no\n'],
  [{ isTTY: false }, 'no\n'],
])('colours only a terminal that wants it: %j', (terminal, text) => {
  expect(printed((screen) => screen.print([[toned('bad', '\u001b[5mno')]]), terminal)).toBe(text);
});

it('fits wide characters and long words into the width, and loses none from a tree', () => {
  const detail = `${'漢字'.repeat(30)} ${'x'.repeat(90)}`;
  const text = printed(
    (screen) =>
      screen.print([
        ...tree([{ label: 'Root', children: [{ label: 'child', mark: 'failed', detail }] }], screen.width),
        ...table(['NAME', 'MESSAGE'], [['web', 'y'.repeat(90)]], screen.width),
      ]),
    { env: { NO_COLOR: '1' } },
  );

  expect(Math.max(...text.split('\n').map((line) => stringWidth(line)))).toBe(40);
  expect(text.replace(/\s/g, '')).toContain(detail.replace(' ', ''));
});

it('quotes a command for the shell', () => {
  expect(shellLine(['towpath', '--context', "it's $(mine)"])).toBe("towpath --context 'it'\\''s $(mine)'");
});

it('gives the two largest units of a duration', () => {
  expect([0, 59_600, 3_605_000, 90_000_000].map(duration)).toEqual(['0s', '1m', '1h', '1d1h']);
});
