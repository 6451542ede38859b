import { matchesSelector, selectorString } from './selector.ts';

describe('selectorString', () => {
  it('sorts requirements by key, and their values', () => {
    const selector = {
      matchLabels: { tier: 'web', app: 'shop' },
      matchExpressions: [
        { key: 'zone', operator: 'In', values: ['b', 'a'] },
        { key: 'env', operator: 'NotIn', values: ['dev'] },
        { key: 'debug', operator: 'DoesNotExist' },
        { key: 'Team', operator: 'Exists' },
      ],
    };
    expect(selectorString(selector)).toBe('Team,app=shop,!debug,env notin (dev),tier=web,zone in (a,b)');
  });

  it('is empty for a selector of everything', () => {
    expect(selectorString({})).toBe('');
  });
});

describe('matchesSelector', () => {
  const labels = { app: 'shop', blank: '' };

  it.each([
    ['app', 'In', ['shop', 'cart'], true],
    ['app', 'In', ['cart'], false],
    ['missing', 'In', [''], false],
    ['app', 'NotIn', ['shop'], false],
    ['missing', 'NotIn', ['shop'], true],
    ['blank', 'Exists', undefined, true],
    ['constructor', 'Exists', undefined, false],
    ['blank', 'DoesNotExist', undefined, false],
    ['missing', 'DoesNotExist', undefined, true],
  ])('%s %s %j is %s', (key, operator, values, expected) => {
    expect(matchesSelector({ matchExpressions: [{ key, operator, values }] }, labels)).toBe(expected);
  });

  it('needs every label', () => {
    expect(matchesSelector({ matchLabels: { app: 'shop' } }, labels)).toBe(true);
    expect(matchesSelector({ matchLabels: { app: 'shop', missing: '' } }, labels)).toBe(false);
    expect(matchesSelector({}, undefined)).toBe(true);
  });
});
