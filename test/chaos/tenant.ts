import { setTimeout as sleep } from 'node:timers/promises';
import type { Sandbox, SandboxOptions } from '../../infra/local/sandbox.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { hasStatus, KubeError } from '../../shared/kube/errors.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import type { Kind } from '../../shared/kube/object.ts';
import { Harness } from '../support/sandbox.ts';
import type { UntilOptions } from '../support/until.ts';
import { providers } from '../traffic/providers.ts';
import type { Aborts } from './aborts.ts';
import { type Customers, hostOf } from './customers.ts';
import type { Dice } from './dice.ts';
import type { Referee } from './history.ts';

const RESTART_MS = 120_000;

/** The management cluster's name as a member of itself. */
export const MEMBER = 'home';

/** Ends the tag of a version that is never let through, by its user or by its analysis. */
export const DOOMED = '-doomed';

/** Traefik reloads every 2 s. */
export const SETTLE_SECONDS = 3;

/** A version has no ready pod for a while, which is when a route to it would show. */
export const slowPod = (tag: string) => ({
  metadata: { labels: { app: 'web' }, annotations: { 'sandbox.towpath.dev/start-seconds': '1' } },
  spec: { containers: [{ name: 'app', image: `shop:${tag}`, ports: [{ containerPort: 80 }] }] },
});

/** The ways that a release can go, by name. Each takes one from rest to rest, with this progress deadline. */
export type Releases = Record<string, (deadlineSeconds: number) => Promise<unknown>>;

export interface KindOfRelease {
  name: string;
  controllers: string[];
  crds?: SandboxOptions['crds'];
  needsMember?: boolean;
  /** Starts what its tenants share. Kinds that give the same function share that too. */
  prepare?: (kube: Kube) => { stop(): unknown };
  /** If so, `deploy` makes a route, and requests are sent to it from then on. */
  servesHttp?: boolean;
  /** Makes the first deploy. */
  deploy(tenant: Tenant): Promise<Releases>;
  /** The kinds of object that `referee` looks at. */
  history: Kind[];
  /** For one namespace in one cluster. */
  referee(): Referee;
}

interface Pace {
  pollMs: number;
  stuckMs: number;
}

/** A user with a namespace, who makes one release after another. Faults reach it only through the cluster. */
export class Tenant extends Harness {
  readonly dice: Dice;
  readonly customers: Customers;
  readonly aborts: Aborts;
  readonly #pace: Pace;
  /** Run when the whole run ends. */
  readonly cleanUps: (() => unknown)[] = [];

  constructor(
    { sandbox, customers, aborts }: { sandbox: Sandbox; customers: Customers; aborts: Aborts },
    namespace: string,
    dice: Dice,
    pace: Pace,
  ) {
    super();
    this.#pace = pace;
    this.sandbox = { ...sandbox, kube: patient(sandbox.kube) };
    this.namespace = namespace;
    this.dice = dice;
    this.customers = customers;
    this.aborts = aborts;
  }

  override until<T>(description: string, condition: () => T | Promise<T>, options?: UntilOptions) {
    // Many tenants poll at once, and would take the processor from what they are waiting for.
    const unhurried = () => sleep(this.#pace.pollMs).then(condition);
    return super.until(description, unhurried, { timeoutMs: this.#pace.stuckMs, ...options });
  }

  /** So that the next command lands anywhere in the release. */
  dawdle(): Promise<void> {
    return sleep(this.dice.below(5000));
  }

  /** Routes the tenant's requests to the first Service, and names any other at weight 0. */
  async route(services: string[], provider: keyof typeof providers = 'traefik'): Promise<void> {
    for (const [kind, object] of providers[provider].objects(hostOf(this.namespace), services))
      await this.create(kind, object);
  }

  async routeToEveryPod(): Promise<void> {
    await this.create(kinds.service, {
      metadata: { name: 'all' },
      spec: { selector: { app: 'web' }, ports: [{ port: 80 }] },
    });
    await this.route(['all']);
  }

  create(kind: Kind, object: any): Promise<any> {
    return this.kube.create(kind, { ...object, metadata: { ...object.metadata, namespace: this.namespace } });
  }
}

const RETRIED = new Set(['get', 'list', 'create', 'apply', 'mergePatch', 'jsonPatch', 'delete']);

/** A client that waits out a restart of the API server. */
export function patient(kube: Kube): Kube {
  async function retry(method: string, args: unknown[]): Promise<unknown> {
    const deadline = Date.now() + RESTART_MS;
    for (let isRepeat = false; ; isRepeat = true) {
      try {
        return await kube[method](...args);
      } catch (error) {
        if (isRepeat && method === 'create' && hasStatus(error, 409)) return args[1];
        // A server that is starting knows of no namespace or policy yet.
        const isFinal = error instanceof KubeError && error.status < 500 && error.status !== 429 && !isRepeat;
        if (isFinal || Date.now() > deadline) throw error;
        await sleep(500);
      }
    }
  }
  return new Proxy(kube, {
    get: (_, method: string) =>
      RETRIED.has(method) ? (...args: unknown[]) => retry(method, args) : kube[method]?.bind(kube),
  });
}
