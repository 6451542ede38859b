import { anExperiment, aTemplate, experimentStep, RouterBench } from '../../../test/support/router-bench.ts';
import { kinds } from '../../kube/kinds.ts';
import { trafficSplitKind } from './smi.ts';

const kind = trafficSplitKind('v1alpha1');
const owned = { ownerReferences: [{ uid: 'web-uid', controller: true }] };
const bench = (smi = {}, rollout = {}) => new RouterBench({ trafficRouting: { smi } }, rollout);
const withVersion = (version: string) =>
  bench({}, { metadata: { annotations: { 'towpath.dev/smi-version': version } } });
const backends = (weights: Record<string, number | string>) =>
  Object.entries(weights).map(([service, weight]) => ({ service, weight }));

it('creates a TrafficSplit that the Rollout owns', () => {
  const mesh = bench({ rootService: 'front', trafficSplitName: 'split' });
  expect(mesh.read().canaryWeights).toEqual([0]);
  mesh.set(10, { experiments: [anExperiment('trial', 20)] });
  expect(mesh.get(kind, 'split')).toMatchObject({
    metadata: owned,
    spec: { service: 'front', backends: backends({ canary: 10, trial: 20, stable: 70 }) },
  });
  expect(mesh.read().experimentWeight).toBe(20);
  mesh.set(10);
  expect(mesh.get(kind, 'split').spec.backends).toEqual(backends({ canary: 10, stable: 90 }));
});

it("accepts Argo's weights, which are quantities", () => {
  const mesh = bench().with(
    kind,
    { service: 'stable', backends: backends({ canary: '20', stable: '80' }) },
    owned,
  );
  expect(mesh.writes(20)).toEqual([]);
});

it('reads and repairs an edited TrafficSplit', () => {
  const mesh = bench().with(
    kind,
    { service: 'other', backends: backends({ stable: '1500m', canary: '500m' }) },
    owned,
  );
  expect(mesh.read().canaryWeights).toEqual([25]);
  mesh.set(5);
  expect(mesh.get(kind).spec).toEqual({ service: 'stable', backends: backends({ canary: 5, stable: 95 }) });
});

it("refuses a weighted experiment that would have none of the root Service's ports", () => {
  const spec = { template: aTemplate({ containerPort: 8080 }) };
  const problemWith = (port: number) =>
    new RouterBench({ trafficRouting: { smi: {} }, steps: [experimentStep] }, { spec })
      .with(kinds.service, { ports: [{ port, targetPort: 8080 }] }, { name: 'stable' })
      .problem();
  expect(problemWith(80)).toContain('Service stable needs one of those numbers as a port, but has 80');
  expect(problemWith(8080)).toBeUndefined();
});

it('uses the version in the annotation', () => {
  expect(withVersion('v1alpha3').set(0)).toMatchObject([{ target: { kind: { version: 'v1alpha3' } } }]);
});

it.each([
  { mesh: bench().with(kind, {}), problem: 'TrafficSplit web exists and is not owned by this Rollout' },
  { mesh: withVersion('v2'), problem: 'towpath.dev/smi-version is "v2"' },
  { mesh: new RouterBench({ trafficRouting: { smi: {} }, stableService: '' }), problem: 'smi: needs both' },
])('refuses with "$problem"', ({ mesh, problem }) => {
  expect(mesh.problem()).toContain(problem);
});
