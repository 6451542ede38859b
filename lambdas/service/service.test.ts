import { apply } from 'tiny-merge-patch';
import { keysFor, sourcesFor } from '../../shared/catalog/intake.ts';
import { service } from '../../shared/catalog/service.ts';
import {
  action,
  aPath,
  aRule,
  CLAIMS,
  conditions,
  forward,
  OLD_CLAIMS,
} from '../../test/support/ingresses.ts';
import { anObject } from '../../test/support/intake.ts';
import { observe } from './observe.ts';
import { plan } from './plan.ts';

const MANAGED = 'argo-rollouts.argoproj.io/managed-by-rollouts';
const HASH = 'rollouts-pod-template-hash';
const key = { controller: 'service', kind: 'Rollout', namespace: 'shop', name: 'web' };
const now = new Date(0);

const aService = (name: string, annotations: object = { [MANAGED]: 'web' }) =>
  anObject(name, {
    kind: 'Service',
    metadata: { annotations },
    spec: { selector: { app: 'web', [HASH]: 'abc' } },
  });

const anIngress = (annotations: object, ...backends: string[]) =>
  anObject('edge', {
    kind: 'Ingress',
    metadata: { annotations },
    spec: { rules: [aRule(...backends.map((name) => aPath(name)))] },
  });

const aRollout = (canary: object, { name = 'web', status = {}, metadata = {} } = {}) =>
  anObject(name, {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Rollout',
    metadata,
    spec: { strategy: { canary } },
    status: { observedGeneration: '1', ...status },
  });

const aSlice = (name: string, ready: boolean) =>
  anObject(name, {
    kind: 'EndpointSlice',
    metadata: { labels: { 'kubernetes.io/service-name': name } },
    endpoints: [{ conditions: { ready } }],
  });

/** Observes and plans for the Rollout `web`, and gives the objects that the plan changes, by name. */
async function reconcile(...objects: any[]) {
  const find = ({ kind, name }: any) =>
    objects.find((each) => each.kind === kind.kind && each.metadata.name === name);
  const reads: any = {
    get: async (ref: any) => find(ref),
    list: async ({ kind }: any) => objects.filter((each) => each.kind === kind),
  };
  const planned = plan(await observe(key, reads, { scope: {} } as any), now);
  const changed = planned.writes.map(({ target, patch }: any) => [
    target.name,
    apply(JSON.parse(JSON.stringify(find(target))), patch),
  ]);
  return { ...planned, changed: Object.fromEntries(changed) };
}

describe('Services', () => {
  it('of a deleted Rollout lose the hash and the mark, and no others are touched', async () => {
    const { changed } = await reconcile(
      aService('ours'),
      aService('theirs', { [MANAGED]: 'api' }),
      aService('unmarked', {}),
    );
    expect(Object.keys(changed)).toEqual(['ours']);
    expect(changed.ours.spec.selector).toEqual({ app: 'web' });
    expect(changed.ours.metadata.annotations).toEqual({});
  });

  it('are released one by one as an edit drops them', async () => {
    const { changed, wakeAt } = await reconcile(
      aRollout({ stableService: 'kept' }),
      aService('kept'),
      aService('dropped'),
    );
    expect(Object.keys(changed)).toEqual(['dropped']);
    expect(wakeAt).toBeUndefined();
  });

  const invalid = {
    status: {
      conditions: [
        {
          type: 'InvalidSpec',
          status: 'True',
          reason: 'InvalidSpec',
          message: '',
          lastUpdateTime: '2026-01-01T00:00:00Z',
          lastTransitionTime: '2026-01-01T00:00:00Z',
        },
      ],
    },
  };
  const instance = { metadata: { labels: { 'argo-rollouts.argoproj.io/controller-instance-id': 'other' } } };
  const lease = { kind: 'Lease', spec: { holderIdentity: 'argo', renewTime: '2999-01-01T00:00:00Z' } };

  it.each([
    ['the Rollout belongs to another instance', aRollout({}, instance), undefined],
    ['the Rollout cannot be parsed', aRollout({ steps: 'many' }), undefined],
    ['the Rollout is invalid', aRollout({}, invalid), 'the spec of Rollout web to be found valid'],
    [
      "Argo's controller is running",
      anObject('lock', lease),
      expect.stringContaining('Argo Rollouts to stop'),
    ],
  ])('are left alone while %s', async (_, object, waitingFor) => {
    const planned = await reconcile(object, aService('stable'));
    expect([planned.writes, planned.waitingFor]).toEqual([[], waitingFor]);
  });

  it('wait for an edit to be validated, and are looked at again', async () => {
    const edited = aRollout({}, { metadata: { generation: 2 } });
    expect(await reconcile(edited, aService('stable'))).toMatchObject({ writes: [], wakeAt: new Date(5000) });
  });

  it('go from an invalid Rollout to another that names them', async () => {
    const rollouts = [aRollout({}, invalid), aRollout({ stableService: 'wanted' }, { name: 'api' })];
    const { changed } = await reconcile(...rollouts, aService('wanted'), aService('unwanted'));
    expect(Object.keys(changed)).toEqual(['wanted']);
  });
});

describe('ALB actions', () => {
  const sticky = { TargetGroupStickinessConfig: { Enabled: true, DurationSeconds: 60 } };
  const claims = (...keys: string[]) => ({ [CLAIMS]: JSON.stringify({ web: keys }) });

  it("are reset to the stable Service, losing header routes and leaving another Rollout's alone", async () => {
    const theirs = { [action('api')]: forward({ 'api-canary': 5, api: 95 }) };
    const annotations = {
      ...theirs,
      [action('root')]: forward({ canary: 30, trial: 10, stable: 60 }, sticky),
      [action('testers')]: forward({ canary: 100 }),
      [conditions('testers')]: '[]',
      [CLAIMS]: JSON.stringify({
        api: [action('api')],
        web: [action('root'), action('testers'), conditions('testers')],
      }),
    };
    const { edge } = (await reconcile(anIngress(annotations, 'testers', 'root', 'api'))).changed;
    expect(edge.spec.rules).toEqual([aRule(aPath('root'), aPath('api'))]);
    expect(edge.metadata.annotations).toEqual({
      ...theirs,
      [action('root')]: forward({ stable: 100 }, sticky),
      [CLAIMS]: JSON.stringify({ api: [action('api')] }),
    });
  });

  it('are released when claimed in the old form', async () => {
    const annotations = {
      [action('stable')]: forward({ stable: 90, canary: 10 }),
      [OLD_CLAIMS]: `web:${action('stable')}`,
    };
    const { edge } = (await reconcile(anIngress(annotations, 'stable'))).changed;
    expect(edge.metadata.annotations).toEqual({ [action('stable')]: forward({ stable: 100 }) });
  });

  it('are released only under the name that an edit has dropped', async () => {
    const split = forward({ canary: 10, stable: 90 });
    const annotations = {
      [action('old')]: split,
      [action('new')]: split,
      ...claims(action('old'), action('new')),
    };
    const rollout = aRollout({
      trafficRouting: { alb: { ingress: 'edge', rootService: 'new', servicePort: 80 } },
    });
    const { edge } = (await reconcile(rollout, anIngress(annotations, 'old', 'new'))).changed;
    expect(edge.metadata.annotations).toEqual({
      [action('old')]: forward({ stable: 100 }),
      [action('new')]: split,
      ...claims(action('new')),
    });
  });

  it('keep traffic on the canary until the stable Service has a ready pod', async () => {
    const ingress = anIngress(
      { [action('stable')]: forward({ canary: 100, stable: 0 }), ...claims(action('stable')) },
      'stable',
    );
    expect(await reconcile(ingress, aSlice('canary', true), aSlice('stable', false))).toMatchObject({
      writes: [],
      waitingFor: 'Service stable to have a ready pod',
      wakeAt: new Date(5000),
    });
    expect((await reconcile(ingress, aSlice('canary', true), aSlice('stable', true))).writes).toHaveLength(1);
  });

  it('that a person has replaced are only unclaimed', async () => {
    const theirs = { [action('stable')]: '{"type":"fixed-response"}' };
    const { edge } = (await reconcile(anIngress({ ...theirs, ...claims(action('stable')) }, 'stable')))
      .changed;
    expect(edge.metadata.annotations).toEqual(theirs);
  });
});

it.each([
  ['Service', { [MANAGED]: 'web' }],
  ['DestinationRule', { [MANAGED]: 'web' }],
  ['Ingress', { [CLAIMS]: '{"web":["a"]}' }],
  ['Ingress', { [OLD_CLAIMS]: 'web:a' }],
])("lets resync find a deleted Rollout's %s by %j", (kind, annotations) => {
  const { interests } = sourcesFor([service], {}).find((source) => source.kind.kind === kind)!;
  expect(keysFor(interests[0]!, { metadata: { name: 'left', namespace: 'shop', annotations } }, {})).toEqual([
    key,
  ]);
});

it.each([{ blueGreen: { activeSelector: 'abc' } }, { canary: { weights: {} } }])(
  'is woken when %j leaves the status, and does not wait for its timer',
  (status) => {
    const { fingerprint } = service.watches[0] as any;
    expect(fingerprint(aRollout({}, { status }))).not.toEqual(fingerprint(aRollout({})));
  },
);
