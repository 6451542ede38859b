import assert from 'node:assert/strict';
import { apply } from 'tiny-merge-patch';
import { routingOf } from '../../shared/api/argo/rollout-references.ts';
import { refId } from '../../shared/kube/object-set.ts';
import type { Kind } from '../../shared/kube/object.ts';
import type { Write } from '../../shared/runtime/controller.ts';
import type { Routing, Split } from '../../shared/traffic/router.ts';
import { routers } from '../../shared/traffic/routers.ts';

const asJson = (value: object) => JSON.parse(JSON.stringify(value));

/** The routers of Rollout `web` in namespace `shop`, over objects that are kept in memory. */
export class RouterBench {
  readonly routing: Routing;
  readonly #store: Record<string, any> = {};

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

  with(kind: Kind, spec: object, more: object = {}): this {
    const metadata = { name: 'web', namespace: 'shop', resourceVersion: '1', ...more };
    this.#store[refId({ kind, ...metadata })] = asJson({ metadata, spec });
    return this;
  }

  get(kind: Kind, name = 'web', namespace = 'shop'): any {
    return this.#store[refId({ kind, namespace, name })];
  }

  /** Only what the routers ask for. */
  get #objects() {
    const ids = routers.objects(this.routing).map(refId);
    return Object.fromEntries(Object.entries(this.#store).filter(([id]) => ids.includes(id)));
  }

  problem = () => routers.problem(this.routing, this.#objects);

  read = () => routers.read(this.routing, this.#objects);

  writes = (canaryWeight: number, rest: Partial<Split> = {}) =>
    routers.write(this.routing, this.#objects, { canaryWeight, experiments: [], routes: [], ...rest });

  /** Applies the writes for a split, and checks that it then reads back and needs no more. */
  set(canaryWeight: number, rest: Partial<Split> = {}): Write[] {
    assert.equal(this.problem(), undefined);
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

export const aHeaderRoute = (
  name: string,
  headerValue: object = { exact: 'yes' },
  headerName = 'x-test',
) => ({
  name,
  header: { name, match: [{ headerName, headerValue }] },
});
