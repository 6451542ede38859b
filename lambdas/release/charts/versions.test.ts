import { highestIn } from './versions.ts';

const published = ['0.2.3', '0.9.0', '1.0.0', 'v1.2.0', '1.2.5', '1.10', '2.0.0', '3.0.0-rc.1', 'latest'];

it.each([
  ['', '2.0.0'],
  ['*', '2.0.0'],
  ['1.0.0', '1.0.0'],
  ['1.2.0', 'v1.2.0'],
  ['1.x', '1.10'],
  ['~1.2.0', '1.2.5'],
  ['~> 1.2.0', '1.2.5'],
  ['^1.0', '1.10'],
  ['^0.2.3', '0.9.0'],
  ['>= 1.0.0, < 1.2.5', 'v1.2.0'],
  ['>=1.0.0 <1.2.5', 'v1.2.0'],
  ['=< 1.0.0', '1.0.0'],
  ['!=2.0.0', '1.10'],
  ['0.2 - 1.0.0', '1.0.0'],
  ['0.2.x || 1.2.x', '1.2.5'],
  ['>2.0.0', undefined],
  ['>=3.0.0-0', '3.0.0-rc.1'],
  ['3.0.0-rc.1', '3.0.0-rc.1'],
])('takes "%s" to mean %s', (range, version) => {
  expect(highestIn(range)(published)).toBe(version);
});

it('takes the build that is named, though builds are equal in a range', () => {
  expect(highestIn('1.0.0+a')(['1.0.0+a', '1.0.0+b'])).toBe('1.0.0+a');
});

it.each(['latest', '--help', '1.0.0; id', '>', '1.0.0 ||', '1.2.3.4', '1,'.repeat(200) + '1'])(
  'refuses the range %#',
  (range) => expect(() => highestIn(range)).toThrow('not a version or a range'),
);
