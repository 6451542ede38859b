import { quantityValue } from './quantity.ts';

it.each([
  ['5e-1', [0.5, '.5', '500m', '+0.50', '500000u', '5E-1']],
  ['1536e0', [1536, '1.5Ki', '1.536k']],
  ['1e18', ['1E', '1e18', '1000P']],
  ['1152921504606846976e0', ['1Ei', '1024Pi']],
  ['-2e0', [-2, '-2000m']],
  ['0', [0, '0', '-0.0Gi']],
])('spells %s one way', (expected, spellings) => {
  expect(new Set(spellings.map(quantityValue))).toEqual(new Set([expected]));
});

it.each(['', '.', 'Gi', '1 Gi', '1gb', true])('leaves %j, which is no quantity, as it is', (value) => {
  expect(quantityValue(value)).toBe(value);
});
