import { anObject } from '../../test/support/intake.ts';
import { markOf } from '../plan/mark.ts';
import { isEcho, VersionsMet } from './echoes.ts';

const at = (name: string, resourceVersion: string) => anObject(name, { metadata: { resourceVersion } });

describe('after a reconcile that read version 1 and wrote version 2, a message', () => {
  const met = new VersionsMet();
  met.planned([at('web', '1'), at('gone', '1'), at('torn', '1')]);
  met.wrote(at('web', '2'));
  met.planned([at('web', '2'), at('torn', '1'), at('torn', '2')]);

  it.each([
    ['caused by either is an echo', [at('web', '1'), at('web', '2')], true],
    ['caused by a later one is not', [at('web', '2'), at('web', '3')], false],
    ["caused by another object's version 2 is not", [at('api', '2')], false],
    ['caused by an object that the last plan did not read is not', [at('gone', '1')], false],
    ['caused by an object that the last plan read in two versions is not', [at('torn', '2')], false],
    ['with no cause is not', [], false],
  ])('%s', (_, causes, expected) => {
    expect(isEcho(causes.map(markOf), met.dealtWith)).toBe(expected);
  });
});

it('keeps what it remembers small, however much was read', () => {
  const met = new VersionsMet();
  for (const version of ['1', '2'])
    met.planned(Array.from({ length: 1000 }, (_, index) => at(`web-${index}`, version)));
  expect(met.dealtWith.length).toBeLessThan(600);
});
