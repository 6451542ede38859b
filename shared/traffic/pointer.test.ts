import { argoKinds } from '../api/argo/kinds.ts';
import { servicePointer } from './pointer.ts';

const HASH = 'rollouts-pod-template-hash';
const owner: any = { kind: argoKinds.rollout, object: { metadata: { name: 'web', namespace: 'shop' } } };
const pointerWith = (ports: object[]) =>
  servicePointer(
    { metadata: { name: 'stable' }, spec: { selector: { app: 'web', [HASH]: 'aaa' }, ports } } as any,
    owner,
  );
const http = { ports: [{ name: 'http', containerPort: 8080 }] };
const byName = [{ port: 80, targetPort: 'http' }];

it.each([
  ['its labels, whatever the hash', [{ port: 80 }], 'web', {}, true],
  ['other labels', [{ port: 80 }], 'api', {}, false],
  ['the port that it names', byName, 'web', { containers: [http] }, true],
  ['that port in a sidecar', byName, 'web', { initContainers: [{ ...http, restartPolicy: 'Always' }] }, true],
  ['that port in an init container', byName, 'web', { initContainers: [http] }, false],
  ['no port of that name', byName, 'web', { containers: [{}] }, false],
])('says whether a Service selects pods with %s', (_, ports, app, spec, expected) => {
  expect(pointerWith(ports).selects({ metadata: { labels: { app } }, spec })).toBe(expected);
});

it('can be unpinned', () => {
  expect(pointerWith([]).pointAt(undefined)).toMatchObject([
    { patch: { spec: { selector: { [HASH]: null } } } },
  ]);
});
