import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { isComplete } from '../../support/releases.ts';
import { imageOf, isReady } from '../model/workloads.ts';
import { demand, type Monitor } from '../model/world.ts';
import { LAG_MS } from './platform.ts';
import { Proxy } from './proxy.ts';
import type { Shop } from './shop.ts';

/** The longest from a write to the last pod that it removes. */
const AFTERMATH_MS = 3 * LAG_MS + 3000;

export const isOf = (release: any, { metadata }: any): boolean =>
  metadata.labels['shipper-release'] === release.metadata.name;

export const clustersOf = ({ metadata }: any): string[] =>
  metadata.annotations['shipper.booking.com/release.clusters']?.split(',') ?? [];

/**
 * Every step of the strategies in use routes to at least the chart's replicas. So a pod may lose its traffic, by
 * its label or by being removed, only if that many others have it. And none is removed while a proxy uses it.
 */
export class Safety implements Monitor {
  readonly #shop: Shop;
  readonly #serving = new Map<string, number>();
  /** The clusters that every Release so far has had. Any other may hand its traffic to the rest. */
  #homes: string[];
  #excusedUntil = 0;
  #fault: (() => void) | undefined;
  #wasBlocked = false;
  #releases: any[] = [];
  /** The newest Release's, by cluster, as the pass read them. */
  #percents = new Map<string, number>();

  readonly #proxies = new Map<string, Proxy>();

  /** Proxies lag by up to `lagSeconds`. */
  constructor(shop: Shop, lagSeconds: number) {
    this.#shop = shop;
    this.#homes = clustersOf(shop.newest);
    for (const [cluster, member] of shop.world.members) {
      const { store } = member;
      this.#proxies.set(cluster, new Proxy(member, shop.world.clock, lagSeconds * 1000));
      store.listeners.push(
        ({ kind, before, after }) => kind === kinds.pod && !after && this.#gone(cluster, before),
      );
      this.#serving.set(cluster, shop.serving(cluster).length);
      store.listeners.push(
        ({ kind }) => [kinds.pod.kind, kinds.service.kind].includes(kind.kind) && this.#count(cluster),
      );
    }
    shop.world.store.listeners.push(({ kind, after }) => {
      if (kind !== shipperKinds.release || !after || clustersOf(after).length === 0) return;
      this.#homes = this.#homes.filter((cluster) => clustersOf(after).includes(cluster));
    });
  }

  /** An accident is about to happen. Writes that were planned before it are not to blame for adding to it. */
  excuse(ms = AFTERMATH_MS): void {
    this.#excusedUntil = Math.max(this.#excusedUntil, this.#shop.world.clock.now + ms);
  }

  reading(): void {
    this.#wasBlocked = this.#shop.world.store.all(shipperKinds.rolloutBlock).length > 0;
    this.#releases = this.#shop.releases;
    const capacity = this.#shop.newest && this.#shop.target(shipperKinds.capacityTarget);
    this.#percents = new Map(capacity?.spec.clusters.map(({ name, percent }: any) => [name, percent]));
  }

  writing(): void {}

  wrote({ op, target, reason, ...write }: any): void {
    this.check();
    const { kind } = target;
    const newest = this.#releases.at(-1);
    if (reason.startsWith('take traffic')) this.#checkHandover(write.cluster, target);
    const grows = (each: any) => each.percent > (this.#percents.get(each.name) ?? 100);
    const isAdvance =
      (kind === shipperKinds.release && (op === 'create' || write.patch?.spec)) ||
      (target.name === newest?.metadata.name &&
        !isComplete(newest) &&
        write.patch?.spec?.clusters?.some(grows));
    demand(!(this.#wasBlocked && isAdvance), 'A block holds', () => reason);

    if (kind !== shipperKinds.release || op !== 'delete') return;
    const deleted = this.#releases.find(({ metadata }) => metadata.name === target.name);
    const hasFailed = this.#shop.runs.some(({ status }) => ['Failed', 'Error'].includes(status?.phase));
    demand(
      deleted === newest ? hasFailed : !isComplete(deleted) || this.#releases.filter(isComplete).length > 1,
      'There is a Release to go back to',
      () => reason,
    );
  }

  /** Throws here, since the runtime would take an error from inside a member for an outage. */
  check(): void {
    this.#fault?.();
  }

  get #isExcused(): boolean {
    return this.#shop.world.clock.now < this.#excusedUntil;
  }

  #gone(cluster: string, pod: any): void {
    if (this.#isExcused || !isReady(pod) || !this.#proxies.get(cluster)!.uses(pod)) return;
    const detail = `pod ${pod.metadata.name} in ${cluster} was removed while the proxy used it`;
    this.#shop.world.note(detail);
    this.#fault ??= () => demand(false, 'No route without pods', () => detail);
  }

  /** Going forwards, the incumbent gives up a pod only to one that the proxy knows. */
  #checkHandover(cluster: string, target: any): void {
    const shop = this.#shop;
    const [pod, newest] = [shop.member(cluster).store.get(target), this.#releases.at(-1)];
    const from = this.#releases.find((release) => isOf(release, pod));
    if (!from || from === newest || isComplete(newest) || !isComplete(from)) return;
    if (this.#isExcused || !isReady(pod) || !this.#homes.includes(cluster)) return;
    const known = shop
      .serving(cluster)
      .filter((each) => !isOf(newest, each) || this.#proxies.get(cluster)!.uses(each));
    demand(
      known.length >= shop.template.replicas,
      'No route without pods',
      () => `the proxy in ${cluster} is left with ${known.length}`,
    );
  }

  #count(cluster: string): void {
    const shop = this.#shop;
    const [before, now] = [this.#serving.get(cluster)!, shop.serving(cluster).length];
    this.#serving.set(cluster, now);
    if (now >= before || this.#isExcused) return;
    const left = this.#homes.includes(cluster) ? now : [...this.#serving.values()].reduce((a, b) => a + b);
    if (left >= shop.template.replicas) return;
    const state = JSON.stringify(shop.fleet);
    shop.world.note(`${cluster} is down to ${shop.serving(cluster).map(imageOf).join()}`);
    this.#fault ??= () => demand(false, 'No route without pods', () => `${cluster} was cut to ${state}`);
  }
}
