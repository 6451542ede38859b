import { EventEmitter } from 'node:events';
import { afterAll, afterEach, beforeAll, beforeEach } from '@jest/globals';
import { stringify } from 'yaml';
import { build } from '../../infra/build.ts';
import type { LogLine, RunnerEvents } from '../../infra/local/events.ts';
import { formatLog } from '../../infra/local/log-format.ts';
import { type Sandbox, type SandboxOptions, startSandbox } from '../../infra/local/sandbox.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { catalog } from '../../shared/catalog/index.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { type Kind, refTo } from '../../shared/kube/object.ts';
import { argoPlugin } from './argo-plugin.ts';
import { kubectl } from './kubectl.ts';
import { until, type UntilOptions } from './until.ts';

/** A first run installs the control plane. */
export const START_TIMEOUT_MS = 300_000;
const LOG_LINES_SHOWN = 40;
const ROOTS = catalog.flatMap(({ roots }) => roots);

/**
 * Call at the top of a test file, for one sandbox that its tests share and a fresh namespace for each test.
 * The functions are built from the source as it is now.
 */
export function useSandbox(options: SandboxOptions = {}): Harness {
  const harness = new Harness();
  const events: RunnerEvents = options.events ?? new EventEmitter();
  events.on('log', (line) => {
    harness.logs.push(line);
    if (process.env.TOWPATH_TEST_LOGS) process.stderr.write(`${formatLog(line)}\n`);
  });
  let tests = 0;

  beforeAll(async () => {
    await build();
    harness.sandbox = await startSandbox({ ...options, events });
  }, START_TIMEOUT_MS);
  beforeEach(async () => {
    harness.logs = [];
    harness.namespace = `test-${++tests}`;
    await harness.kube.create(kinds.namespace, { metadata: { name: harness.namespace } });
  });
  afterEach(async () => {
    // Roots go first, or their controllers would spend the next test mending a namespace that is being emptied.
    for (const kind of ROOTS.filter(({ namespaced }) => namespaced)) {
      await Promise.all((await harness.list(kind)).map((root) => harness.kube.delete(refTo(kind, root))));
    }
    await harness.kube.delete({ kind: kinds.namespace, name: harness.namespace });
  });
  afterAll(() => harness.sandbox?.stop());
  return harness;
}

/** Every method works in the namespace of the running test. */
export class Harness {
  sandbox!: Sandbox;
  namespace!: string;
  /** What the functions have logged during this test. */
  logs: LogLine[] = [];

  /** An administrator's client. */
  get kube() {
    return this.sandbox.kube;
  }

  get runner() {
    return this.sandbox.runner;
  }

  /** promote, abort, retry, pause and setImage. */
  get argo() {
    return argoPlugin(this.kube, this.namespace);
  }

  kubectl(...args: string[]): Promise<string> {
    return kubectl(this.sandbox.kubeconfig, ['--namespace', this.namespace, ...args]);
  }

  /** `kubectl apply` of whole objects, with `apiVersion` and `kind`. */
  apply(...objects: object[]): Promise<string> {
    const args = ['--namespace', this.namespace, 'apply', '--filename', '-'];
    return kubectl(this.sandbox.kubeconfig, args, objects.map((object) => JSON.stringify(object)).join('\n'));
  }

  applyFile(path: string): Promise<string> {
    return this.kubectl('apply', '--filename', path);
  }

  get(kind: Kind, name: string): Promise<any> {
    return this.kube.get({ kind, namespace: kind.namespaced ? this.namespace : undefined, name });
  }

  list(kind: Kind, labelSelector?: string): Promise<any[]> {
    return this.kube.list(kind, { namespace: kind.namespaced ? this.namespace : undefined, labelSelector });
  }

  patch(kind: Kind, name: string, mergePatch: object, subresource?: string): Promise<any> {
    return this.kube.mergePatch({ kind, namespace: this.namespace, name }, mergePatch, subresource);
  }

  /** Waits for a truthy value and returns it. A failure shows the namespace's state and the last log lines. */
  until<T>(description: string, condition: () => T | Promise<T>, options?: UntilOptions) {
    return until(description, condition, { explain: () => this.#describe(), ...options });
  }

  /** Waits until the Rollout's status describes its latest spec and has each of these values. Returns it. */
  untilRollout(
    name: string,
    wanted: Record<string, string | number | boolean | undefined>,
    options?: UntilOptions,
  ) {
    const matching = async () => {
      const rollout = await this.get(argoKinds.rollout, name);
      const expected = { ...wanted, observedGeneration: String(rollout.metadata.generation) };
      return Object.entries(expected).every(([field, value]) => rollout.status?.[field] === value) && rollout;
    };
    return this.until<any>(`Rollout ${name} has status ${JSON.stringify(wanted)}`, matching, options);
  }

  async #describe(): Promise<string> {
    const state: Record<string, unknown> = {};
    for (const kind of ROOTS) {
      for (const { metadata, status } of await this.list(kind)) {
        state[`${kind.kind} ${metadata.name}`] = { generation: metadata.generation, status };
      }
    }
    for (const { metadata, spec, status } of await this.list(kinds.replicaSet)) {
      const { image } = spec.template.spec.containers[0];
      state[`ReplicaSet ${metadata.name}`] =
        `${image}, ${status.availableReplicas ?? 0} of ${spec.replicas} available`;
    }
    const logs = this.logs.slice(-LOG_LINES_SHOWN).map(formatLog);
    return `In ${this.namespace}:\n${stringify(state)}\nLast log lines:\n${logs.join('\n')}`;
  }
}
