import { z } from 'zod';
import { apiServer } from '../../test/simulation/model/api-server.ts';
import { aWorld } from '../../test/simulation/rollout/scenario.ts';
import { argoKinds } from '../api/argo/kinds.ts';
import { kinds } from '../kube/kinds.ts';
import { reconcile } from './reconcile.ts';
import { edit, eventAbout } from '../plan/writes.ts';

const key = { controller: 'rollout', kind: 'Rollout', namespace: 'shop', name: 'web' };
const ROOT = { kind: argoKinds.rollout, namespace: 'shop', name: 'web' };
const schemas = [{ kind: ROOT.kind, schema: z.object({ spec: z.object({ replicas: z.number() }) }) }];

/** A controller that wants its root to have 10 replicas. */
function aRoot(spec: object) {
  const { store, workloads } = aWorld();
  const kube = apiServer(store, workloads, () => {});
  store.create(ROOT.kind, { metadata: { name: 'web', namespace: 'shop' }, spec });
  const plan = (root) => {
    const events = [eventAbout(ROOT.kind, root, { reason: 'Scaled', message: 'Scaled to 10' })];
    return { writes: edit(ROOT.kind, root, { spec: { replicas: 10 } }, { reason: 'scale', events }) };
  };
  const run = async () => {
    await reconcile({ observe: (_, reads) => reads.get(ROOT), plan, schemas }, key, { kube } as any);
    return store.all(kinds.event).map(({ type, reason, message }) => `${type} ${reason}: ${message}`);
  };
  return { store, kube, run };
}

it('names unknown fields beside a write', async () => {
  expect(await aRoot({ replicas: 1, later: true }).run()).toEqual([
    'Warning FieldsIgnored: spec.later: unknown field, which has no effect',
    'Normal Scaled: Scaled to 10',
  ]);
});

it('sends nothing about unknown fields at rest', async () => {
  expect(await aRoot({ replicas: 10, later: true }).run()).toEqual([]);
});

it('says once what a webhook stored, in place of what was asked for', async () => {
  const { store, kube, run } = aRoot({ replicas: 3 });
  kube.jsonPatch = async () => store.get(ROOT);

  await run();

  expect(await run()).toEqual([
    expect.stringMatching(
      /^Warning WriteAltered: Rollout web: spec.replicas was stored as 3, not the 10 asked for/,
    ),
  ]);
});
