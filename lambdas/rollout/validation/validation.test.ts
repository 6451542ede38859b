import { kinds } from '../../../shared/kube/kinds.ts';
import { refId } from '../../../shared/kube/object-set.ts';
import { validate, warningsFor } from './index.ts';
import { selectorProblem } from './selector.ts';
import { MAX_STEPS } from './strategy.ts';

const service = (name: string, { selector = { app: 'shop' } as object, annotations = {} } = {}) => ({
  [refId({ kind: kinds.service, namespace: 'prod', name })]: {
    metadata: { name, annotations },
    spec: { selector },
  },
});

function problemWith(spec: object, objects: object = { ...service('a'), ...service('b') }) {
  return validate({
    rollout: { metadata: { name: 'shop', namespace: 'prod' }, spec: { strategy: { canary: {} }, ...spec } },
    selector: { matchLabels: { app: 'shop' } },
    template: { metadata: { labels: { app: 'shop' } } },
    objects,
    trials: { templates: {} },
  } as any);
}

const canary = (fields: object) => ({ strategy: { canary: fields } });
const step = (fields: object) => canary({ steps: [fields] });
const routed = (trafficRouting: object, fields: object = {}) =>
  canary({ stableService: 'a', canaryService: 'b', trafficRouting, ...fields });
const header = (headerValue: object) => ({
  setHeaderRoute: { name: 'beta', match: [{ headerName: 'x', headerValue }] },
});
const alb = { alb: { ingress: 'shop', servicePort: 80 }, managedRoutes: [{ name: 'beta' }] };

it.each([
  canary({}),
  canary({
    maxSurge: 0,
    steps: [{ setWeight: 0 }, { pause: { duration: '90' } }, { pause: { duration: '1h30m' } }],
  }),
  { strategy: { blueGreen: { activeService: 'a', previewService: 'b' } } },
  routed({ smi: {} }),
  routed({ smi: {}, maxTrafficWeight: 100 }),
])('accepts %j', (spec) => {
  expect(problemWith(spec)).toBeUndefined();
});

it.each([
  ['spec.replicas', { replicas: -1 }],
  ['spec.progressDeadlineSeconds', { minReadySeconds: 600 }],
  ['spec.strategy', { strategy: {} }],
  ['spec.strategy', { strategy: { canary: {}, blueGreen: { activeService: 'a' } } }],
  ['spec.strategy', canary({ canaryMetadata: { labels: { app: 'other' } } })],
  ['blueGreen.activeService', { strategy: { blueGreen: { activeService: 'a', previewService: 'a' } } }],
  ['blueGreen.activeService', { strategy: { blueGreen: { activeService: 'missing' } } }],
  ['canary.maxSurge', canary({ maxSurge: '0%', maxUnavailable: 0 })],
  ['canary.maxUnavailable', canary({ maxUnavailable: 'half' })],
  ['canary.antiAffinity', canary({ antiAffinity: {} })],
  ['canary.dynamicStableScale', canary({ dynamicStableScale: true })],
  ['canary.steps', canary({ steps: Array.from({ length: MAX_STEPS + 1 }, () => ({ pause: {} })) })],
  ['canary.steps[0]', step({})],
  ['canary.steps[0]', step({ setWeight: 10, pause: {} })],
  ['canary.steps[0].setWeight', step({ setWeight: 101 })],
  ['canary.steps[0].pause.duration', step({ pause: { duration: '1d' } })],
  ['canary.steps[0].pause.duration', step({ pause: { duration: -5 } })],
  ['canary.steps[0].plugin', step({ plugin: { name: 'acme/gate' } })],
  ['canary.steps[0].setCanaryScale', step({ setCanaryScale: { replicas: 1 } })],
  ['canary.steps[0].analysis', step({ analysis: { templates: [{ templateName: 'missing' }] } })],
  ['experiment.templates[0].specRef', step({ experiment: { templates: [{ name: 'a', specRef: 'old' }] } })],
  [
    'experiment.templates[0].weight',
    step({ experiment: { templates: [{ name: 'a', specRef: 'canary', weight: 5 }] } }),
  ],
  ['canary.stableService', canary({ trafficRouting: { smi: {} } })],
  ['canary.trafficRouting', routed({})],
  ['canary.trafficRouting.appMesh', routed({ appMesh: {} })],
  ['canary.trafficRouting.plugins["acme/mesh"]', routed({ plugins: { 'acme/mesh': {} } })],
  ['canary.trafficRouting.maxTrafficWeight', routed({ smi: {}, maxTrafficWeight: 1000 })],
  [
    'canary.trafficRouting.alb.rootService',
    routed(alb, { pingPong: { pingService: 'a', pongService: 'b' } }),
  ],
  [
    'steps[0].setHeaderRoute.name',
    routed({ ...alb, managedRoutes: [] }, { steps: [header({ exact: '1' })] }),
  ],
  ['steps[0].setHeaderRoute.match[0].headerValue', routed(alb, { steps: [header({ prefix: '1' })] })],
  ['steps[0].setMirrorRoute.match', routed(alb, { steps: [{ setMirrorRoute: { name: 'beta' } }] })],
])('names %s in %j', (field, spec) => {
  expect(problemWith(spec)).toContain(`${field}: `);
});

it('refuses a Service that another Rollout manages, or that would select none of its pods', () => {
  const spec = canary({ stableService: 'a' });
  const annotations = { 'argo-rollouts.argoproj.io/managed-by-rollouts': 'cart' };
  expect(problemWith(spec, service('a', { annotations }))).toContain('managed by Rollout "cart"');
  expect(problemWith(spec, service('a', { selector: { tier: 'web' } }))).toContain('selects tier=web');
});

it.each([
  [{}, 'must not be empty'],
  [{ matchLabels: { app: 'shop,tier!=web' } }, 'is not a label value'],
  [{ matchLabels: { 'a b': 'c' } }, 'is not a label key'],
  [{ matchExpressions: [{ key: 'app', operator: 'In' }] }, 'needs values'],
  [{ matchExpressions: [{ key: 'example.com/app', operator: 'Exists', values: ['a'] }] }, 'takes no values'],
])('refuses the selector %j', (selector, problem) => {
  expect(selectorProblem(selector as any)).toContain(problem);
});

it('warns of a field that has no effect', () => {
  const rollout = { spec: { workloadRef: { kind: 'PodTemplate', scaleDown: 'onsuccess' } } };
  expect(warningsFor({ rollout, replicaSets: [] } as any)).toEqual([
    expect.stringMatching(/^spec\.workloadRef\.scaleDown: has no effect/),
  ]);
});
