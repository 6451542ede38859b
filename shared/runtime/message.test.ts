import { rollout } from '../catalog/rollout.ts';
import { parseMessage } from './message.ts';

const key = { controller: 'rollout', kind: 'Rollout', namespace: 'shop', name: 'web' };
const body = (changes: object) => JSON.stringify({ ...key, ...changes });

it('accepts a key, and fields that a later version may add', () => {
  expect(parseMessage(body({ hint: 1 }), rollout)).toEqual({ key });
});

it.each([
  ['not JSON', '{'],
  ['not a key', 'null'],
  ['at name', body({ name: 7 })],
  ['over 4096 characters', body({ hint: 'x'.repeat(5000) })],
  ['is for batch, not rollout', body({ controller: 'batch' })],
  ['the kind Secret', body({ kind: 'Secret' })],
  ['named "a/b"', body({ name: 'a/b' })],
  ['the namespace ""', body({ namespace: '' })],
])('says "%s"', (problem, text) => {
  expect(parseMessage(text, rollout)).toEqual({ problem: expect.stringContaining(problem) });
});
