import { resolveArguments } from './arguments.ts';

const rollout: any = { metadata: { labels: { 'app.kubernetes.io/name': 'shop' } }, spec: { replicas: 3 } };
const resolve = (fieldPath: string) =>
  resolveArguments([{ name: 'a', valueFrom: { fieldRef: { fieldPath } } }], {
    rollout,
    hashes: { Stable: 's', Latest: 'l' },
  });

it.each([
  ["metadata.labels['app.kubernetes.io/name']", 'shop'],
  ["metadata.labels['absent']", ''],
  ["metadata.annotations['absent']", ''],
  ['spec.replicas', '3'],
])('reads %s as "%s"', (path, value) => {
  expect(resolve(path)).toEqual({ ok: true, value: [{ name: 'a', value }] });
});

it.each(['metadata.labels', 'metadata.absent', 'spec.constructor'])('refuses %s', (path) => {
  expect(resolve(path)).toEqual({ ok: false, problem: expect.stringContaining('no single value') });
});
