import assert from 'node:assert/strict';
import { afterEach } from '@jest/globals';
import { kinds } from '../../../shared/kube/kinds.ts';
import { apiVersionOf } from '../../../shared/kube/object.ts';
import { istioKinds } from '../../../shared/traffic/routers/istio/objects.ts';
import { copy } from '../../simulation/model/store.ts';
import { World } from '../../simulation/model/world.ts';
import { RouterBench } from '../../support/router-bench.ts';
import { objectionsTo, type State } from './peers.ts';

// Runs before each test file. Whatever a scenario has Towpath write, on the simulation's model or on a router's bench,
// is shown to the consumers. They may object to nothing that they did not object to before that write.

const KINDS = [kinds.service, kinds.ingress, ...Object.values(istioKinds)];

const writes = new Map<string, { before: State; after: State }>();

/** As the API server defaults them. */
const withTargets = (ports: any[]) => ports.map((each) => ({ targetPort: each.port, ...each }));

const essence = ({ apiVersion, kind, metadata: { name, namespace, annotations }, spec }: any) => ({
  apiVersion,
  kind,
  metadata: { name, namespace, annotations },
  spec: kind === 'Service' ? { ...spec, ports: withTargets(spec.ports ?? []) } : spec,
});

function note(before: State, after: State): void {
  const id = JSON.stringify([before, after]);
  if (after.some(({ kind }) => kind !== 'Service') && JSON.stringify(before) !== JSON.stringify(after))
    writes.set(id, { before, after });
}

const watched = new WeakSet<World>();
// oxlint-disable-next-line typescript/unbound-method
const [run, apply] = [World.prototype.run, RouterBench.prototype.apply];

World.prototype.run = function (seconds) {
  if (!watched.has(this)) {
    watched.add(this);
    const state = () => KINDS.flatMap((kind) => this.store.all(kind)).map(essence);
    let before: State = [];
    this.monitors.push({ writing: () => void (before = state()), wrote: () => note(before, state()) });
  }
  return run.call(this, seconds);
};

RouterBench.prototype.apply = function (planned) {
  const before = stateOn(this);
  apply.call(this, planned);
  note(before, stateOn(this));
};

/** A bench has no Services but those that its router reads, so the rest are made to fit. The examples check their ports. */
function stateOn(bench: RouterBench): State {
  const objects = KINDS.flatMap((kind) =>
    bench.all(kind).map((object) => essence({ ...object, apiVersion: apiVersionOf(kind), kind: kind.kind })),
  );
  const text = JSON.stringify(objects).replaceAll('\\', '');
  const named = text.matchAll(
    /"ServiceName":"([\w-]+)","ServicePort":"(\d+)|"name":"([\w-]+)","port":\{"number":(\d+)/g,
  );
  const ports = new Map([...named].map((match) => match.slice(1).filter(Boolean) as [string, string]));
  const missing = [...ports].filter(([name]) => !bench.get(kinds.service, name));
  const aService = ([name, port]: string[]) =>
    essence({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name, namespace: 'shop' },
      spec: { ports: [{ port: Number(port) }] },
    });
  const withHost = (object: any) =>
    object.kind === 'VirtualService' ? { ...object, spec: { hosts: ['web'], ...object.spec } } : object;
  return copy([...objects.map(withHost), ...missing.map(aService)]);
}

/** A mirror step that covers all of a route leaves that route no request, which Istio warns of. The mirror route serves them. */
const isIntended = (objection: string, state: State) =>
  /^warning: .* not used \((all matches used|duplicate\/overlapping match)/.test(objection) &&
  state.some(({ spec }) => spec.http?.some(({ mirror, mirrors }: any) => mirror ?? mirrors));

afterEach(() => {
  const all = [...writes.values()];
  writes.clear();
  if (all.length === 0) return;
  const objections = objectionsTo(all.flatMap(({ before, after }) => [before, after]));
  const faults = all.flatMap(({ after }, index) => {
    const [old, present] = objections.slice(2 * index, 2 * index + 2);
    const fresh = present.filter((objection) => !old.includes(objection) && !isIntended(objection, after));
    return fresh.length > 0 ? [{ fresh, objects: JSON.stringify(after) }] : [];
  });
  assert.equal(faults.length, 0, `A consumer objects to ${JSON.stringify(faults.slice(0, 3), null, 2)}`);
});
