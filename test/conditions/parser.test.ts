import fc from 'fast-check';
import { evaluate, type Value } from '../../shared/analysis/expr/index.ts';
import { tokenize } from '../../shared/analysis/expr/lexer.ts';
import { parse } from '../../shared/analysis/expr/parser.ts';
import { cases } from './generator.ts';

const settings = { seed: 1, numRuns: 500 };
const shapeOf = (source: string) =>
  JSON.stringify(parse(source), (key, part) =>
    key === 'at' ? undefined : typeof part === 'bigint' ? `${part}n` : part,
  );

/** Loosest first, as the manual gives them. */
const levels = [
  ['||', 'or'],
  ['&&', 'and'],
  ['==', '!=', 'in', 'not in', 'matches'],
  ['..'],
  ['+', '-'],
  ['*', '/', '%'],
  ['**', '^'],
];

interface Written {
  bare: string;
  bracketed: string;
  level: number;
}

const { tree } = fc.letrec<{ tree: Written }>((tie) => ({
  tree: fc.oneof(
    { maxDepth: 5 },
    fc
      .constantFrom('a', '1', 'b.c[0]', 'len(d)')
      .map((text) => ({ bare: text, bracketed: text, level: Infinity })),
    fc.tuple(tie('tree'), fc.constantFrom(...levels.flat()), tie('tree')).map(([left, operator, right]) => {
      const level = levels.findIndex((names) => names.includes(operator));
      const toRight = level === levels.length - 1;
      const side = (one: Written, tieBinds: boolean) =>
        one.level > level || (one.level === level && tieBinds) ? one.bare : `(${one.bare})`;
      return {
        bare: `${side(left, !toRight)} ${operator} ${side(right, toRight)}`,
        bracketed: `(${left.bracketed} ${operator} ${right.bracketed})`,
        level,
      };
    }),
  ),
}));

it('reads the fewest brackets as it reads the most', () => {
  fc.assert(
    fc.property(tree, ({ bare, bracketed }) => {
      expect(shapeOf(bare)).toBe(shapeOf(bracketed));
    }),
    settings,
  );
});

it('ignores blanks and comments between tokens', () => {
  fc.assert(
    fc.property(cases(1), fc.constantFrom(' ', '\r\n', '\t', ' /* ) */ ', ' // "\n'), ({ source }, blank) => {
      const spread = tokenize(source).map(({ text }) => text);
      expect(shapeOf(spread.join(blank))).toBe(shapeOf(source));
    }),
    settings,
  );
});

it('reads back any text and any number', () => {
  const escape = (character: string) => `\\U${character.codePointAt(0)!.toString(16).padStart(8, '0')}`;
  fc.assert(
    fc.property(
      fc.string({ unit: 'binary' }),
      fc.double({ min: 0, noNaN: true, noDefaultInfinity: true }),
      (text, float) => {
        expect(parse(`"${text.replace(/["\\\p{C}]/gu, escape)}"`)).toMatchObject({ value: text });
        expect(parse(float.toExponential())).toMatchObject({ value: float });
      },
    ),
    settings,
  );
});

function outcomeOf(source: string, result: Value): string {
  try {
    evaluate(source, { result }, { now: new Date(0) });
    return 'a value';
  } catch (error) {
    return String(error);
  }
}

it('answers damaged expressions with a value or an error that has a place', () => {
  const junk = fc.oneof(fc.string({ maxLength: 2 }), fc.string({ unit: 'binary', maxLength: 1 }));
  fc.assert(
    fc.property(cases(3), fc.nat(), fc.nat(3), junk, ({ source, result }, where, cut, inserted) => {
      const at = where % source.length;
      const damaged = source.slice(0, at) + inserted + source.slice(at + cut);
      expect(outcomeOf(damaged, result)).toMatch(/^a value$|^ExprError: .*column \d+\)$/s);
    }),
    { ...settings, numRuns: 2000 },
  );
});
