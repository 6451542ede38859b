import { readdirSync } from 'node:fs';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { apiVersionOf } from '../../../shared/kube/object.ts';
import { istioKinds } from '../../../shared/traffic/routers/istio/objects.ts';
import { quickExample } from '../../e2e/routers/scenario.ts';
import { installJudges } from '../../simulation/analysis/judged-app.ts';
import { analysisSubject } from '../../simulation/analysis/subject.ts';
import { explore } from '../../simulation/explore.ts';
import { World } from '../../simulation/model/world.ts';
import { named, NAMESPACE, routerObjects, via } from '../../simulation/rollout/manifests.ts';
import { rolloutSubject } from '../../simulation/rollout/subject.ts';
import { objectionsTo } from './peers.ts';

it.each([
  ['an Ingress whose Services are missing', via.alb, /not found/],
  ['a VirtualService with a negative weight', via.istio, /weight/],
])('the consumers object to %s', (_, canary, objection) => {
  const state = routerObjects({ canary }, canary === via.istio ? -1 : 0).map(([kind, object]) => ({
    ...object,
    apiVersion: apiVersionOf(kind),
    kind: kind.kind,
  }));
  expect(objectionsTo([state])).toEqual([[expect.stringMatching(objection)]]);
});

it.each([rolloutSubject, analysisSubject])('they take what 150 histories of $name write', async (subject) => {
  const { failure } = await explore(subject, { histories: 150, seed: 2 });
  expect(failure?.error).toBeUndefined();
});

const KINDS = [argoKinds.rollout, kinds.service, kinds.ingress, ...Object.values(istioKinds)];
const examples = readdirSync('examples/routers').filter((name) => /^(alb|istio)/.test(name));
const experiment = { duration: '20s', templates: [{ name: 'trial', specRef: 'canary', weight: 10 }] };

it.each(examples)(
  'they take what %s writes, with an experiment on pods that have two ports',
  async (file) => {
    const world = new World({ seed: 1, watch: 20, replicaSetSync: 20, podStart: 200 }, installJudges);
    const objects = quickExample(`examples/routers/${file}`);
    const { spec } = objects.find(({ kind }) => kind === 'Rollout');
    const [container] = spec.template.spec.containers;
    container.ports = [{ containerPort: 9090 }, { containerPort: 8080 }];
    spec.strategy.canary.steps.unshift({ experiment });
    for (const object of objects) {
      const kind = KINDS.find((each) => each.kind === object.kind)!;
      world.store.create(kind, { ...object, metadata: { ...object.metadata, namespace: NAMESPACE } });
    }
    const rollout = named(argoKinds.rollout, 'shop');
    await world.run(60);

    const containers = [{ ...container, image: 'shop:v2' }];
    world.store.merge(rollout, { spec: { template: { spec: { containers } } } });
    for (const _ of spec.strategy.canary.steps) {
      await world.run(120);
      world.store.merge(rollout, { status: { pauseConditions: null } }, 'status');
    }
    await world.run(120);
    expect(world.store.get(rollout).status).toMatchObject({ phase: 'Healthy' });
    expect(world.store.all(argoKinds.experiment)).toMatchObject([{ status: { phase: 'Successful' } }]);
  },
);
