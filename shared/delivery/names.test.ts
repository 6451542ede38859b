import fc from 'fast-check';
import { fitName } from './names.ts';

it('leaves a legal name as it is', () => {
  expect(fitName('shop.eu', '-7d9-2.1')).toBe('shop.eu-7d9-2.1');
  expect(fitName('a'.repeat(60), '-ab', 'host')).toBe(`${'a'.repeat(60)}-ab`);
});

it('never changes what it makes of an unfit one', () => {
  expect(fitName('1st.Shop', '-a', 'host')).toBe('x-1st-shop-23d30bcd-a');
});

it('makes a legal name of anything, keeps the ending, and keeps stems apart', () => {
  const stem = fc.tuple(fc.nat(260), fc.string({ unit: 'binary' })).map(([n, text]) => 'a'.repeat(n) + text);
  const property = fc.property(fc.uniqueArray(stem, { minLength: 2, maxLength: 2 }), ([one, other]) => {
    expect(fitName(one, '-2', 'host')).toMatch(/^(?=.{1,63}$)[a-z][a-z\d-]*-2$/);
    expect(fitName(one, '.1')).toMatch(/^(?=.{1,253}$)(?!.*(\.\.|\.-|-\.))[a-z\d][a-z\d.-]*\.1$/);
    expect(fitName(one, '', 'label')).not.toBe(fitName(other, '', 'label'));
  });
  fc.assert(property, { seed: 1 });
});
