/* oxlint-disable jest/no-standalone-expect -- the rule does not see that methods are called from tests */
import { expect } from '@jest/globals';
import { numaflowKinds, numaplaneKinds } from '../../../shared/api/numaplane/kinds.ts';
import type { Kube } from '../../../shared/kube/api.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { type Kind, refTo } from '../../../shared/kube/object.ts';
import { hasBacklog } from './messages.ts';
import {
  nickname,
  type PipelineOptions,
  pipelineSpec,
  type ServiceOptions,
  serviceSpec,
  type Strategy,
  strategyConfig,
} from './manifests.ts';

export const N = 'numaplane.numaproj.io/';

const { serviceRollout, pipelineRollout } = numaplaneKinds;

/** Where a stream runs: in a sandbox, or in the simulation. */
export interface Venue {
  kube: Kube;
  namespace: string;
  /** Lets time pass until `condition` stops throwing. */
  until(description: string, condition: () => Promise<true>): Promise<unknown>;
}

export const conditionOf = ({ status }: any, type: string) =>
  status.conditions.find((each: any) => each.type === type);

/** The ISBServiceRollout `buffer` and its PipelineRollouts, as their user sees them. Each edit keeps the earlier ones. */
export class Stream {
  readonly #venue: Venue;
  readonly #options = new Map<string, object>();
  readonly #defaults: PipelineOptions;

  constructor(venue: Venue, defaults: PipelineOptions = {}) {
    this.#venue = venue;
    this.#defaults = defaults;
  }

  /** Creates `buffer` and the PipelineRollout `orders`, and waits for both. */
  async start(
    strategy: Strategy,
    pipeline: PipelineOptions = {},
    service: ServiceOptions = {},
  ): Promise<this> {
    await this.#venue.kube.create(kinds.configMap, strategyConfig(this.#venue.namespace, strategy));
    await this.service(service);
    await this.pipeline(pipeline);
    await this.isDeployed();
    return this;
  }

  service(changes: ServiceOptions): Promise<unknown> {
    return this.#apply(serviceRollout, 'buffer', serviceSpec, changes);
  }

  pipeline(changes: PipelineOptions, name = 'orders'): Promise<unknown> {
    return this.#apply(
      pipelineRollout,
      name,
      (options) => pipelineSpec({ ...this.#defaults, ...options }),
      changes,
    );
  }

  #apply(kind: Kind, name: string, specOf: (options: object) => object, changes: object): Promise<unknown> {
    const { kube, namespace } = this.#venue;
    const earlier = this.#options.get(name);
    const options = { ...earlier, ...changes };
    this.#options.set(name, options);
    const spec = JSON.parse(JSON.stringify(specOf(options)));
    return earlier
      ? kube.jsonPatch({ kind, namespace, name }, [{ op: 'replace', path: '/spec', value: spec }])
      : kube.create(kind, { metadata: { namespace, name }, spec });
  }

  list(kind: Kind, labelSelector?: string): Promise<any[]> {
    return this.#venue.kube.list(kind, { namespace: this.#venue.namespace, labelSelector });
  }

  async names(kind: Kind): Promise<string[]> {
    return (await this.list(kind)).map(({ metadata }): string => metadata.name).sort();
  }

  patch(kind: Kind, name: string, patch: object): Promise<unknown> {
    return this.#venue.kube.mergePatch({ kind, namespace: this.#venue.namespace, name }, patch);
  }

  delete(kind: Kind, name: string): Promise<void> {
    return this.#venue.kube.delete({ kind, namespace: this.#venue.namespace, name });
  }

  rollout(name: string): Promise<any> {
    const kind = name === 'buffer' ? serviceRollout : pipelineRollout;
    return this.#venue.kube.get({ kind, namespace: this.#venue.namespace, name });
  }

  children(rollout: string, state: string): Promise<any[]> {
    const kind = rollout === 'buffer' ? numaflowKinds.service : numaflowKinds.pipeline;
    return this.list(kind, `${N}parent-rollout-name=${rollout},${N}upgrade-state=${state}`);
  }

  async child(rollout: string, state = 'promoted'): Promise<any> {
    return (await this.children(rollout, state))[0];
  }

  /** Merges labels or annotations into each of a rollout's children that is in this state. */
  async mark(rollout: string, state: string, metadata: object): Promise<void> {
    const kind = rollout === 'buffer' ? numaflowKinds.service : numaflowKinds.pipeline;
    for (const child of await this.children(rollout, state))
      await this.#venue.kube.mergePatch(refTo(kind, child), { metadata });
  }

  /** The pods of the vertex `work`, by pipeline. */
  async pods(): Promise<Record<string, number>> {
    const counts: Record<string, number> = {};
    for (const { metadata } of await this.list(kinds.pod, 'numaflow.numaproj.io/vertex-name=work')) {
      const pipeline = metadata.labels['numaflow.numaproj.io/pipeline-name'];
      counts[pipeline] = (counts[pipeline] ?? 0) + 1;
    }
    return counts;
  }

  hasPods(expected: Record<string, number>): Promise<unknown> {
    return this.eventually(`the pods are ${JSON.stringify(expected)}`, async () =>
      expect(await this.pods()).toEqual(expected),
    );
  }

  async holdsData(pipeline: string): Promise<boolean> {
    return (await this.list(numaflowKinds.vertex, `numaflow.numaproj.io/pipeline-name=${pipeline}`)).some(
      hasBacklog,
    );
  }

  allowDataLoss(isAllowed = true): Promise<unknown> {
    const annotations = { [`${N}allow-data-loss`]: isAllowed ? 'true' : null };
    return this.patch(pipelineRollout, 'orders', { metadata: { annotations } });
  }

  /** Makes one server of the first service ready or unready, and waits until Numaflow has noticed. */
  async setServerReady(isReady: boolean): Promise<void> {
    const annotations = { 'sandbox.towpath.dev/ready': isReady ? null : 'false' };
    await this.patch(kinds.pod, 'isbsvc-buffer-0-js-0', { metadata: { annotations } });
    if (isReady) return;
    await this.eventually('the service is unhealthy', async () =>
      expect(conditionOf(await this.child('buffer'), 'ChildrenResourcesHealthy').status).toBe('False'),
    );
  }

  /** Waits for a Warning, and for a condition of the rollout, that both give this reason and match. */
  warns(name: string, reason: string, pattern: RegExp): Promise<unknown> {
    return this.eventually(`${name} warns of ${reason}`, async () => {
      const said = { reason, message: expect.stringMatching(pattern) };
      expect((await this.rollout(name)).status.conditions).toContainEqual(expect.objectContaining(said));
      const involvedObject = expect.objectContaining({ name });
      expect(await this.list(kinds.event)).toContainEqual(
        expect.objectContaining({ ...said, involvedObject, type: 'Warning' }),
      );
    });
  }

  /** The messages of Towpath's own Events. */
  async events(reason: string): Promise<string[]> {
    return (await this.list(kinds.event))
      .filter((event) => event.reason === reason && event.involvedObject.kind.endsWith('Rollout'))
      .map(({ message }) => message);
  }

  /** A line for each child, such as `trial service 2` or `promoted v1 on 2`, where 2 is the service's version. */
  async summary(): Promise<string[]> {
    const [services, pipelines] = await Promise.all([
      this.list(numaflowKinds.service),
      this.list(numaflowKinds.pipeline),
    ]);
    const stateOf = ({ metadata }: any) => metadata.labels?.[`${N}upgrade-state`];
    const versionOf = (name: string) =>
      nickname(services.find(({ metadata }) => metadata.name === name)?.spec.jetstream.version);
    return [
      ...services.map((each) => `${stateOf(each)} service ${nickname(each.spec.jetstream.version)}`),
      ...pipelines.map(
        (each) =>
          `${stateOf(each)} ${nickname(each.spec.vertices[1].udf.container.image)} on ${versionOf(each.spec.interStepBufferServiceName)}`,
      ),
    ].sort();
  }

  eventually(description: string, check: () => Promise<unknown>): Promise<unknown> {
    return this.#venue.until(description, () => check().then(() => true));
  }

  /** Waits until these are all the children. */
  has(...lines: string[]): Promise<unknown> {
    return this.eventually(`the children are ${lines.join(', ')}`, async () =>
      expect(await this.summary()).toEqual(lines.sort()),
    );
  }

  /** Waits until a rollout's status describes its latest spec, and matches. */
  reports(name: string, expected: object): Promise<unknown> {
    return this.eventually(`${name} reports ${JSON.stringify(expected)}`, async () => {
      const { metadata, status } = await this.rollout(name);
      expect(status).toMatchObject({ ...expected, observedGeneration: metadata.generation });
    });
  }

  /** The same, for the record of its latest trial. */
  judges(name: string, record: object): Promise<unknown> {
    const field = name === 'buffer' ? 'upgradingISBServiceStatus' : 'upgradingPipelineStatus';
    return this.reports(name, { progressiveStatus: { [field]: record } });
  }

  /** Waits until every rollout is deployed, and Numaflow has each promoted child in the phase that is asked for. */
  isDeployed(): Promise<unknown> {
    return this.eventually('everything is deployed', async () => {
      for (const [name, { paused, image }] of this.#options as Map<string, PipelineOptions>) {
        const { metadata, status } = await this.rollout(name);
        const failed = image?.startsWith('invalid') ? 'Failed' : undefined;
        expect(status).toMatchObject({
          phase: failed ?? 'Deployed',
          observedGeneration: metadata.generation,
        });
        const child = await this.child(name);
        const phase = failed ?? (paused ? 'Paused' : 'Running');
        expect(child.status).toMatchObject({ phase, observedGeneration: child.metadata.generation });
        const faults = child.status.conditions.filter((each: any) => each.status !== 'True');
        if (!failed)
          expect(faults.map(({ reason }: any) => reason)).toEqual(
            image?.startsWith('bad') && !paused ? expect.not.arrayContaining(['Progressing']) : [],
          );
      }
    });
  }

  /** Waits until everything is deployed, with these children and no others. */
  async settles(...lines: string[]): Promise<void> {
    await this.has(...lines);
    await this.isDeployed();
  }
}
