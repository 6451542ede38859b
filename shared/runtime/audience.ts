import { LRUCache } from 'lru-cache';
import type { Reads } from '../kube/api.ts';
import { hasStatus } from '../kube/errors.ts';
import type { KubeObject } from '../kube/object.ts';
import { parseSetup, readSetup, type Setup, setupNamespaces } from '../notify/setup.ts';
import { subscriptionsOf } from '../notify/subscriptions.ts';
import { goesByState } from '../notify/triggers.ts';
import type { Settings } from '../plan/settings.ts';

/** How long a change to a notification ConfigMap can take to decide who subscribes. */
const SETUP_TTL_MS = 30_000;
/** The most that reading one holds up a write. */
const PATIENCE_MS = 1000;

export interface Interests {
  wants(triggers: string[]): boolean;
  wantsState: boolean;
}

const EVERYTHING: Interests = { wants: () => true, wantsState: false };

/** Says whether the notifier need hear of a release at all. One for the process, so that it seldom costs a request. */
export class Audience {
  readonly #settings: Settings;
  readonly #setups = new LRUCache<string, Setup, Pick<Reads, 'get'>>({
    max: 200,
    ttl: SETUP_TTL_MS,
    fetchMethod: (namespace, _, { context: reads }) =>
      readSetup(reads, namespace).catch((error: unknown) => {
        // The roles have yet to be installed. Annotations still count.
        if (hasStatus(error, 403)) return parseSetup(namespace);
        throw error;
      }),
  });

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  /** If a setup cannot be read, the notifier is left to decide. */
  async interestsIn({ metadata }: KubeObject, reads: Pick<Reads, 'get'>): Promise<Interests | undefined> {
    if (!this.#settings.notifierQueue) return undefined;
    const options = { context: reads, signal: AbortSignal.timeout(PATIENCE_MS) };
    const namespaces = setupNamespaces(this.#settings, metadata.namespace ?? '');
    const setups = await Promise.all(namespaces.map((each) => this.#setups.forceFetch(each, options))).catch(
      () => undefined,
    );
    if (!setups) return EVERYTHING;
    const { subscriptions, problems } = subscriptionsOf(metadata, setups);
    // The notifier reports what is wrong with the release's own annotations.
    const isFaulty = problems.length > setups.flatMap((each) => each.problems).length;
    if (subscriptions.length === 0 && !isFaulty) return undefined;
    return {
      wants: (triggers) => subscriptions.some(({ trigger }) => triggers.includes(trigger)),
      wantsState: isFaulty || subscriptions.some(goesByState),
    };
  }
}
