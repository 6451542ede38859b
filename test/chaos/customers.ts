import { ask, type Load, type LoadAnswer, startLoad } from '../../infra/local/traefik/load.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { until } from '../support/until.ts';
import { providers } from '../traffic/providers.ts';

const REQUESTS_PER_SECOND = 10;

/** From a restart of the API server until Traefik follows it again. Epoch milliseconds. */
export interface Blackout {
  from: number;
  to: number;
}

export const hostOf = (namespace: string) => `${namespace}.example`;

/** Sends requests to each tenant through Traefik, and keeps those that are lost. */
export class Customers {
  sent = 0;
  readonly #lost: (LoadAnswer & { namespace: string })[] = [];
  readonly #loads = new Map<string, Load>();
  readonly #blackouts: Promise<Blackout>[] = [];

  constructor(
    private readonly kube: Kube,
    private readonly url: string,
    private readonly timeoutMs: number,
  ) {}

  /** From the first request that is answered, every one must be. */
  async open(namespace: string): Promise<void> {
    await this.#untilServed(hostOf(namespace));
    const load = startLoad({ url: this.url, host: hostOf(namespace) }, REQUESTS_PER_SECOND, (answer) => {
      this.sent++;
      if (answer.status !== 200) this.#lost.push({ ...answer, namespace });
    });
    this.#loads.set(namespace, load);
  }

  async close(namespace: string): Promise<void> {
    await this.#loads.get(namespace)?.stop();
  }

  /** So that a pod which is on its way out cannot give the first answer after `open`. */
  async untilDown(namespace: string): Promise<void> {
    const isDown = async () =>
      [404, 500, 503].includes(Number((await ask({ url: this.url, host: hostOf(namespace) })).status));
    await until(`Traefik has no pods for ${namespace}`, isDown, { timeoutMs: this.timeoutMs });
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.#loads.values()].map((load) => load.stop()));
  }

  /**
   * Traefik and the EndpointSlice controller back off while the API server is down, so they can stay behind for
   * longer than any settle time. They have caught up once a new route to a new pod works.
   */
  noteRestart(from: number): void {
    const blackout = this.#probe(`probe-${this.#blackouts.length}`).then(() => ({ from, to: Date.now() }));
    // It is awaited at the end.
    blackout.catch(() => {});
    this.#blackouts.push(blackout);
  }

  async #probe(prefix: string): Promise<void> {
    const labels = { app: 'web' };
    const probing = (['traefik', 'gateway'] as const).map(async (name) => {
      const namespace = `${prefix}-${name}`;
      const objects = [
        [kinds.serviceAccount, { metadata: { name: 'web' } }],
        [
          kinds.pod,
          {
            metadata: { name: 'web', labels },
            spec: { serviceAccountName: 'web', containers: [{ name: 'web', image: 'web' }] },
          },
        ],
        [kinds.service, { metadata: { name: 'web' }, spec: { selector: labels, ports: [{ port: 80 }] } }],
        ...providers[name].objects(hostOf(namespace), ['web']),
      ] as const;
      const applied = async () => {
        await this.kube.apply(kinds.namespace, { metadata: { name: namespace } });
        for (const [kind, object] of objects)
          await this.kube.apply(kind, { ...object, metadata: { ...object.metadata, namespace } });
        return true;
      };
      await until(`${namespace} is made`, applied, { timeoutMs: this.timeoutMs });
      await this.#untilServed(hostOf(namespace));
    });
    await Promise.all(probing);
  }

  #untilServed(host: string): Promise<unknown> {
    const isServed = async () => (await ask({ url: this.url, host })).status === 200;
    return until(`Traefik serves ${host}`, isServed, { timeoutMs: this.timeoutMs });
  }

  async judge() {
    await this.closeAll();
    return judgeLosses(this.#lost, await Promise.all(this.#blackouts));
  }
}

const clock = (time: number) => new Date(time).toISOString().slice(11, 23);

/** A problem for each tenant that lost a request outside the blackouts. */
export function judgeLosses(lost: (LoadAnswer & { namespace: string })[], blackouts: Blackout[]) {
  const counted = lost.filter(
    ({ sentAt }) => !blackouts.some(({ from, to }) => from <= sentAt && sentAt <= to),
  );
  const problems = [...new Set(counted.map(({ namespace }) => namespace))].map((namespace) => {
    const own = counted.filter((each) => each.namespace === namespace);
    const statuses = [...new Set(own.map(({ status }) => status))].join(', ');
    const span = `from ${clock(own[0]!.sentAt)} to ${clock(own.at(-1)!.sentAt)} UTC`;
    return `In ${namespace}: No request is lost: ${own.length} got ${statuses}, ${span}`;
  });
  const blackoutSeconds = Math.round(blackouts.reduce((sum, { from, to }) => sum + to - from, 0) / 1000);
  return { problems, lostInBlackouts: lost.length - counted.length, blackoutSeconds };
}
