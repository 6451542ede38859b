import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { type Kind, refTo } from '../../../shared/kube/object.ts';
import { difference, merged } from '../../../shared/plan/writes.ts';
import type { App } from './app.ts';

const { run, rollout, strategy, topology } = kusionKinds;

/** A patch of each kind's object, or its deletion. */
export const EDITS = {
  noTopology: [topology],
  noRoutes: [topology, { spec: { routes: [] } }],
  missingRoute: [topology, { spec: { routes: [{ name: 'missing' }] } }],
  missingBackend: [topology, { spec: { backend: { name: 'missing' } } }],
  invalidTopology: [topology, { spec: { trafficType: 'Elsewhere' } }],
  noStrategy: [strategy],
  invalidStrategy: [strategy, { batch: { batches: [] } }],
  invalidRollout: [rollout, { spec: { triggerPolicy: 'Never' } }],
  invalidRun: [run, { spec: { batch: { batches: [] } } }],
  shapelessRun: [run, { spec: { trafficTopologyRefs: 7 } }],
  otherType: [run, { spec: { targetType: { kind: 'Deployment' } } }],
  noTraffic: [run, { spec: { canary: { traffic: null } } }],
  noCanary: [run, { spec: { canary: null } }],
  noService: [kinds.service],
  emptyService: [kinds.service, { spec: { selector: { tier: 'none' } } }],
} satisfies Record<string, [Kind, object?]>;

/** Makes the edit, and gives what undoes it. */
export function spoil(app: App, name: keyof typeof EDITS): () => void {
  const { store } = app.world;
  const [kind, patch]: [Kind, object?] = EDITS[name];
  const before = kind === run ? app.activeRun : app.get(kind);
  if (!before || (/^no(Traffic|Canary)/.test(name) && !(before.status?.canaryStatus && before.spec.canary)))
    return () => {};
  const ref = refTo(kind, before);
  const shake = () => kind === kinds.service && app.shake();
  shake();
  if (patch) store.merge(ref, patch);
  else store.delete(ref);
  return () => {
    shake();
    if (!patch) app.create(kind, { ...before, status: undefined });
    else if (store.get(ref)) store.merge(ref, difference(merged(before, patch), before) ?? {});
  };
}
