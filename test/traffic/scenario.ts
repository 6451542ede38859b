import { setTimeout as sleep } from 'node:timers/promises';
import {
  type LoadAnswer,
  ask,
  type Load,
  startLoad,
  type LoadTarget,
} from '../../infra/local/traefik/load.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import type { Kind } from '../../shared/kube/object.ts';
import { settlingAnnotations } from '../../shared/traffic/settling.ts';
import type { State } from '../chaos/history.ts';
import { until } from '../support/until.ts';
import { NAME, type Provider, providers } from './providers.ts';
import { backendsIn, describeBackends, distance, type Shares, sharesOf } from './routes.ts';
import type { Setup } from './setup.ts';
import { servicesOf, strategyOf } from './strategies.ts';

/** A share is measured from this long after the objects ask for it. Traefik reloads every 2 s. */
const CATCH_UP_MS = 4000;
const SAMPLE_SIZE = 400;
const STUCK_MS = 300_000;
export const REPLICAS = 4;

export interface Measurement {
  story: string;
  wanted: Shares;
  measured: Shares;
}

/** One Rollout in a namespace of its own, and the requests that are sent to it. */
export class Scenario {
  readonly namespace: string;
  readonly provider: Provider;
  readonly failures: LoadAnswer[] = [];
  readonly measurements: Measurement[] = [];
  /** By version: when each request that it answered was sent. */
  readonly servedAt = new Map<string, number[]>();
  /** What the user did, and when. */
  readonly notes: { at: number; text: string }[] = [];
  readonly state: State;
  story = 'deploy';
  sent = 0;
  readonly #target: LoadTarget;
  #load?: Load;

  constructor(
    readonly setup: Setup,
    readonly kube: Kube,
    url: string,
    stateOf: (namespace: string) => State,
  ) {
    this.namespace = `${setup.provider}-${setup.strategy}-${setup.stopSeconds}s`;
    this.provider = providers[setup.provider];
    this.state = stateOf(this.namespace);
    this.#target = { url, host: `${this.namespace}.example` };
  }

  get rollout(): any {
    return this.state.get({ kind: argoKinds.rollout, name: NAME });
  }

  templateFor(version: string) {
    const annotations = {
      'sandbox.towpath.dev/start-seconds': '1',
      'sandbox.towpath.dev/stop-seconds': String(this.setup.stopSeconds),
      // Before 3.7.5, Traefik's ingress-nginx provider uses a deleted pod for as long as it passes its probe.
      'sandbox.towpath.dev/ready-while-stopping': String(this.setup.provider !== 'nginx'),
    };
    const containers = [{ name: 'app', image: `shop:${version}`, ports: [{ containerPort: 8080 }] }];
    return { metadata: { labels: { app: NAME }, annotations }, spec: { containers } };
  }

  create(kind: Kind, object: any): Promise<unknown> {
    return this.kube.create(kind, { ...object, metadata: { ...object.metadata, namespace: this.namespace } });
  }

  async deploy(version: string): Promise<void> {
    const { setup, provider } = this;
    const { all, routed } = servicesOf(setup);
    await this.kube.create(kinds.namespace, { metadata: { name: this.namespace } });
    for (const name of all) {
      const ports = [{ name: 'http', port: 80, targetPort: 8080 }];
      await this.create(kinds.service, { metadata: { name }, spec: { selector: { app: NAME }, ports } });
    }
    for (const [kind, object] of provider.objects(this.#target.host, routed)) await this.create(kind, object);
    await this.create(argoKinds.rollout, {
      metadata: {
        name: NAME,
        annotations: { [settlingAnnotations.seconds]: setup.settleSeconds?.toString() },
      },
      spec: {
        replicas: REPLICAS,
        selector: { matchLabels: { app: NAME } },
        template: this.templateFor(version),
        strategy: strategyOf(setup),
      },
    });
  }

  /** From the first request that is answered, every one must be. */
  async startSending(): Promise<void> {
    await this.until('Traefik serves the route', async () => (await ask(this.#target)).status === 200);
    this.#load = startLoad(this.#target, this.setup.rate, (answer) => {
      const { status, version, sentAt } = answer;
      this.sent++;
      if (status !== 200 || !version) this.failures.push(answer);
      else (this.servedAt.get(version) ?? this.servedAt.set(version, []).get(version)!).push(sentAt);
    });
  }

  async stopSending(): Promise<void> {
    await this.#load?.stop();
  }

  /** Waits until the objects ask for these shares, and then measures what the versions really get. */
  async measure(wanted: Shares): Promise<void> {
    const asked = () => sharesOf(backendsIn(this.state, this.provider));
    await this.until(`the shares are ${JSON.stringify(wanted)}`, () => distance(asked(), wanted) < 0.01);
    await this.letTraefikCatchUp();
    const [from, sentBefore] = [Date.now(), this.sent];
    await this.until('enough requests are answered', () => this.sent - sentBefore >= SAMPLE_SIZE);
    const to = Date.now();
    // One version may answer later than another.
    await this.#load!.answered();
    const counts = [...this.servedAt].map(
      ([version, times]) => [version, times.filter((time) => time >= from && time < to).length] as const,
    );
    // Failed requests are judged by themselves.
    const total = counts.reduce((sum, [, count]) => sum + count, 0);
    const measured = counts
      .filter(([, count]) => count > 0)
      .map(([tag, count]) => [tag, (100 * count) / total]);
    this.measurements.push({ story: this.story, wanted, measured: Object.fromEntries(measured) });
  }

  letTraefikCatchUp(): Promise<void> {
    return sleep(CATCH_UP_MS);
  }

  note(text: string): void {
    this.notes.push({ at: Date.now(), text: `${this.story}: ${text}` });
  }

  until<T>(description: string, condition: () => T | Promise<T>) {
    const explain = () => {
      const { phase, message } = this.rollout?.status ?? {};
      return `The Rollout is ${phase} (${message}). Routes: ${describeBackends(backendsIn(this.state, this.provider))}`;
    };
    return until(description, condition, { timeoutMs: STUCK_MS, explain });
  }
}
