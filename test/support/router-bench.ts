import assert from 'node:assert/strict';
import { apply } from 'tiny-merge-patch';
import { EVERY_NAME, refId } from '../../shared/kube/object-set.ts';
import type { Kind } from '../../shared/kube/object.ts';
import type { Write } from '../../shared/plan/controller.ts';
import { routingOf } from '../../shared/traffic/lanes.ts';
import type { Routing, Split } from '../../shared/traffic/router.ts';
import { routers } from '../../shared/traffic/routers.ts';

const asJson = (value: object) => JSON.parse(JSON.stringify(value));

/** The routers of Rollout `web` in namespace `shop`, over objects that are kept in memory. */
export class RouterBench {
  readonly routing: Routing;
  #store: Record<string, any> = {};

  /** `canary` is merged over a strategy with the Services `stable` and `canary`. */
  constructor(canary: object, { metadata, spec, status }: any = {}) {
    this.routing = routingOf({
      metadata: { name: 'web', namespace: 'shop', uid: 'web-uid', ...metadata },
      spec: {
        ...spec,
        strategy: { canary: { stableService: 'stable', canaryService: 'canary', ...canary } },
      },
      status,
    })!;
  }

  with(kind: Kind, spec: object, more: object = {}, status?: object): this {
    const metadata = { name: 'web', namespace: 'shop', resourceVersion: '1', ...more };
    this.#store[refId({ kind, ...metadata })] = asJson({ metadata, spec, status });
    return this;
  }

  get(kind: Kind, name = 'web', namespace = 'shop'): any {
    return this.#store[refId({ kind, namespace, name })];
  }

  all(kind: Kind): any[] {
    return Object.entries(this.#store)
      .filter(([id, { metadata }]) => id === refId({ kind, ...metadata }))
      .map(([, object]) => object);
  }

  /** Works on the same objects as `other`, as a second Rollout would. */
  beside(other: RouterBench): this {
    this.#store = other.#store;
    return this;
  }

  /** Every object, without what a write changes by the way: its version, and maps that it has left empty. */
  get everything(): object {
    const isNoise = (key: string, value: unknown) =>
      key === 'resourceVersion' ||
      (['labels', 'annotations'].includes(key) && JSON.stringify(value) === '{}');
    return JSON.parse(JSON.stringify(this.#store, (key, value) => (isNoise(key, value) ? undefined : value)));
  }

  /** Only what the routers ask for. */
  get #objects() {
    const ids = routers.objects(this.routing).map(refId);
    const isAskedFor = (id: string) => ids.includes(id) || ids.includes(id.replace(/[^/]*$/, EVERY_NAME));
    return Object.fromEntries(Object.entries(this.#store).filter(([id]) => isAskedFor(id)));
  }

  problem = () => routers.problem(this.routing, this.#objects);

  read = () => routers.read(this.routing, this.#objects);

  writes = (canaryWeight: number, rest: Partial<Split> = {}) =>
    routers.write(this.routing, this.#objects, { canaryWeight, experiments: [], routes: [], ...rest });

  dismantle = () => routers.dismantle(this.routing, this.#objects);

  settleSeconds = () => routers.settleSeconds(this.routing, this.#objects);

  /** Applies the writes for a split, and checks that it then reads back and needs no more. */
  set(canaryWeight: number, rest: Partial<Split> = {}): Write[] {
    assert.equal(this.problem(), undefined);
    return this.force(canaryWeight, rest);
  }

  /** The same, whatever `problem` says. */
  force(canaryWeight: number, rest: Partial<Split> = {}): Write[] {
    const writes = this.writes(canaryWeight, rest);
    this.apply(writes);
    assert.deepEqual(new Set(this.read().canaryWeights), new Set([canaryWeight]));
    assert.deepEqual(this.writes(canaryWeight, rest), []);
    return writes;
  }

  apply(writes: Write[]): void {
    for (const write of writes) {
      if (write.op === 'delete') {
        delete this.#store[refId(write.target)];
        continue;
      }
      if (write.op !== 'create' && write.op !== 'patch') throw new Error(`Unexpected ${write.op}`);
      const before = this.#store[refId(write.target)];
      const version = before?.metadata.resourceVersion;
      assert.equal(version, write.op === 'patch' ? write.guard.resourceVersion : undefined);
      const after: any = apply(asJson(before ?? {}), write.op === 'patch' ? write.patch : write.object);
      after.metadata = { ...after.metadata, resourceVersion: String(Number(version ?? 0) + 1) };
      this.#store[refId(write.target)] = after;
    }
  }
}

export const anExperiment = (service: string, weight: number) => ({
  service,
  hash: `${service}-hash`,
  weight,
});

export const aTemplate = (...ports: object[]) => ({ spec: { containers: [{ ports }] } });

/** A step that gives an experiment some traffic. */
export const experimentStep = { experiment: { templates: [{ weight: 5 }] } };

export const aHeaderRoute = (
  name: string,
  headerValue: object = { exact: 'yes' },
  headerName = 'x-test',
) => ({
  name,
  header: { name, match: [{ headerName, headerValue }] },
});
