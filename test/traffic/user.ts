import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { argoPlugin } from '../support/argo-plugin.ts';
import { HASH, isReady, tagOf } from '../support/versions.ts';
import { NAME } from './providers.ts';
import type { Scenario } from './scenario.ts';
import { WEIGHTS } from './strategies.ts';

/** Gives a scenario's Rollout its commands, and waits for what they should bring about. */
export class User {
  stable = 'v1';
  latest = 'v1';
  readonly isCanary: boolean;
  /** The canary's share at each pause. A blue-green release has one pause, before its switch. */
  readonly pauses: number[];
  readonly #argo: ReturnType<typeof argoPlugin>;
  #versions = 1;
  #pause = 0;

  constructor(readonly scenario: Scenario) {
    this.#argo = argoPlugin(scenario.kube, scenario.namespace);
    this.isCanary = scenario.setup.strategy !== 'blue-green';
    this.pauses = this.isCanary ? WEIGHTS : [0];
  }

  get pods(): any[] {
    return this.scenario.state.all(kinds.pod);
  }

  nextVersion(): string {
    return `v${++this.#versions}`;
  }

  async edit(spec: object, note = JSON.stringify(spec)): Promise<void> {
    const { scenario } = this;
    scenario.note(note);
    const ref = { kind: argoKinds.rollout, namespace: scenario.namespace, name: NAME };
    const { generation } = (await scenario.kube.mergePatch(ref, { spec })).metadata;
    await scenario.until(
      'the edit is seen',
      () => Number(scenario.rollout.status.observedGeneration) >= generation!,
    );
  }

  setImage(version: string, spec = {}): Promise<void> {
    [this.latest, this.#pause] = [version, 0];
    return this.edit({ ...spec, template: this.scenario.templateFor(version) }, `image ${version}`);
  }

  /** Releases a new version as far as this pause, or as the last if there are fewer. */
  async releaseTo(pause: number): Promise<void> {
    await this.setImage(this.nextVersion());
    await this.#isPaused();
    while (this.#pause < Math.min(pause, this.pauses.length - 1)) await this.promote();
  }

  /** To the next pause, or from the last to the end. */
  async promote({ full = false } = {}): Promise<void> {
    this.scenario.note(full ? 'promote in full' : 'promote');
    await this.#argo.promote(NAME, { full });
    await (full || ++this.#pause === this.pauses.length ? this.isHealthy() : this.#isPaused());
  }

  async abort(): Promise<void> {
    this.scenario.note('abort');
    await this.#argo.abort(NAME);
    await this.scenario.measure({ [this.stable]: 100 });
  }

  measure(): Promise<void> {
    const { stable, latest } = this;
    const weight = this.pauses[this.#pause]!;
    return this.scenario.measure(
      stable === latest ? { [stable]: 100 } : { [stable]: 100 - weight, [latest]: weight },
    );
  }

  async isHealthy(): Promise<void> {
    await this.#untilStatus(
      `${this.latest} is healthy`,
      ({ phase, stableRS, currentPodHash }) => phase === 'Healthy' && stableRS === currentPodHash,
    );
    this.stable = this.latest;
  }

  #isPaused(): Promise<unknown> {
    return this.#untilStatus(`${this.latest} is at pause ${this.#pause + 1}`, (status) => {
      const isThere = this.isCanary
        ? status.currentStepIndex === 2 * this.#pause + 1
        : status.blueGreen?.previewSelector === status.currentPodHash;
      return isThere && status.pauseConditions?.length > 0;
    });
  }

  /** Only a status that is about the latest version counts. */
  #untilStatus(description: string, condition: (status: any) => boolean): Promise<unknown> {
    return this.scenario.until(description, () => {
      const { status } = this.scenario.rollout;
      const isCurrent = (pod) => isReady(pod) && pod.metadata.labels[HASH] === status.currentPodHash;
      return this.pods.some((pod) => isCurrent(pod) && tagOf(pod.spec) === this.latest) && condition(status);
    });
  }
}
