import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { demand, type Monitor } from '../model/world.ts';
import type { App } from './app.ts';
import {
  isBasicCanary,
  isPastSteps,
  isRestarting,
  isRollback,
  podsToCarry,
  rollingLimits,
  sizeSetByHand,
  weightsReached,
} from './contract.ts';
import { proxiesOf, type Route, UNPINNED } from './data-plane.ts';
import { HASH, serviceNames } from './manifests.ts';

interface Version {
  size: number;
  /** Pods that exist, in any state. */
  pods: number;
  /** Available pods that are not about to be scaled away, plus losses that the pass could not have seen. */
  capacity: number;
  /** The part of that which the pass was told of. Taking away a pod that came up unannounced is no fault. */
  known: number;
  /** 1 while it has the spare pod of a restart. The restart may take back the pod that it added. */
  spares: number;
}

interface View {
  strategy: any;
  routes: Route[];
  /** Every route that a proxy may still use. */
  believed: Route[];
  versions: Map<string, Version>;
}

const SUBSETS = ['subset stable', 'subset canary'];
const NONE: Version = { size: 0, pods: 0, capacity: 0, known: 0, spares: 0 };

const sum = ({ versions }: View, count: (version: Version) => number) =>
  [...versions.values()].reduce((total, version) => total + count(version), 0);

const capacityOf = (view: View, hash: string) =>
  hash === UNPINNED ? sum(view, ({ capacity }) => capacity) : (view.versions.get(hash) ?? NONE).capacity;

/** Whether it has no pod, or only pods that came up unannounced. */
const seemsDown = (view: View, hash: string) => (view.versions.get(hash) ?? NONE).known === 0;

/** "No route without pods", judged by the true pods and routes, and by the spec as the pass read it. */
export class CapacityMonitor implements Monitor {
  readonly #app: App;
  #asRead: any;
  /** As read, under the strategy in force. */
  #rollout: any;
  #wasFrozen = false;
  #replicaSets: any[] = [];
  #drifts = 0;
  #lossesSeen = new Set<object>();
  #before!: View;

  constructor(app: App) {
    this.#app = app;
  }

  reading(): void {
    this.#asRead = this.#app.rollout;
    this.#wasFrozen = this.#app.world.store.all(shipperKinds.rolloutBlock).length > 0;
    this.#replicaSets = this.#app.replicaSets;
    this.#drifts = this.#app.drifts;
    // During a restart a pass lists the pods themselves.
    const seesPods = isRestarting(this.#asRead);
    this.#lossesSeen = new Set(
      this.#app.world.workloads.losses.filter(({ reported }) => reported || seesPods),
    );
  }

  writing(): void {
    this.#before = this.#view();
    this.#rollout = { ...this.#asRead, spec: { ...this.#asRead.spec, strategy: this.#before.strategy } };
  }

  wrote(write: Write): void {
    // A guard covers one object, so no controller can allow for a route that changed after it had read.
    if (this.#drifts !== this.#app.drifts || write.target.kind.kind === 'Rollout') return;
    const after = this.#view();
    const wasRecorded = this.#before.strategy !== this.#app.rollout.spec.strategy;
    if (wasRecorded && after.strategy !== this.#before.strategy) return this.#checkWoundDown(after);
    for (const route of after.routes) {
      this.#checkShift(route, write);
      this.#checkBackends(route);
    }
    if (isBasicCanary(this.#rollout)) this.#checkRollingLimits(after);
    for (const hash of this.#before.versions.keys()) this.#checkCut(hash, after, write);
  }

  #view(): View {
    const { world, replicaSets, strategy, routes, believedRoutes } = this.#app;
    const unseen = world.workloads.losses.filter((loss) => !this.#lossesSeen.has(loss));
    const versions = replicaSets.map((replicaSet): [string, Version] => {
      const { metadata, spec } = replicaSet;
      const believed =
        world.workloads.availableIn(replicaSet).length +
        unseen.filter(({ owner }) => owner === metadata.uid).length;
      const pods = world.workloads.podsOf(replicaSet).length;
      const capacity = Math.min(spec.replicas, believed);
      const asRead = this.#replicaSets.find((each) => each.metadata.uid === metadata.uid);
      const spares = metadata.annotations?.['towpath.dev/restart-spare'] ? 1 : 0;
      const known = Math.min(capacity, asRead?.status?.availableReplicas ?? 0, spec.replicas - spares);
      return [metadata.labels[HASH], { size: spec.replicas, pods, capacity, known, spares }];
    });
    return { strategy, routes, believed: believedRoutes, versions: new Map(versions) };
  }

  #needs(route: Route, hash: string, share = route.shares.get(hash) ?? 0): number {
    const rollout = this.#rollout;
    const pods = podsToCarry(rollout, share);
    if (route.isMatch || isBasicCanary(rollout)) return Math.min(pods, 1);
    const isCanary = hash !== rollout.status?.stableRS;
    return Math.min(pods, Math.max((isCanary ? sizeSetByHand(rollout) : undefined) ?? pods, 1));
  }

  /** The routes that a new strategy leaves behind get no more care, so they must not depend on any one version. */
  #checkWoundDown(after: View): void {
    if (this.#rollout.spec.replicas === 0 || !this.#rollout.status?.stableRS) return;
    const { istio, managedRoutes } = after.strategy.canary?.trafficRouting ?? {};
    const pointers = [...serviceNames(after.strategy), ...(istio?.destinationRule ? SUBSETS : [])];
    for (const route of this.#before.believed) {
      const isMinded = proxiesOf(after.strategy).includes(route.proxy) && (!route.isMatch || managedRoutes);
      for (const [backend, weight] of Object.entries(route.weights)) {
        const hash = route.selectors[backend]!;
        const followsVersions = hash === UNPINNED || pointers.includes(backend);
        const isSafe = weight === 0 || (followsVersions && (isMinded || (weight === 100 && !route.isMatch)));
        demand(isSafe, 'No route outlives its strategy', () => {
          return `${route.name} may still send ${weight}% to ${backend}, which selects ${this.#app.imageWith(hash)}`;
        });
      }
    }
  }

  /** A Service or subset that a route names keeps a pod, and gains weight only for pods that the proxy knows. */
  #checkBackends(route: Route): void {
    const before = this.#before;
    const { spec, status } = this.#rollout;
    const earlier = before.routes.find(({ name }) => name === route.name);
    const podsBehind = ({ selectors }: Route, backend: string) => capacityOf(before, selectors[backend]!);
    const losers = Object.keys(earlier?.weights ?? {}).filter(
      (backend) => (route.weights[backend] ?? 0) < earlier!.weights[backend]!,
    );
    const cannotWait =
      status?.abort ||
      seemsDown(before, status?.stableRS) ||
      losers.some((backend) => podsBehind(earlier!, backend) === 0);

    for (const [backend, weight] of Object.entries(route.weights)) {
      const hash = route.selectors[backend]!;
      if (spec.replicas === 0 || !before.versions.has(hash)) continue;
      const name = () => `${backend} of ${route.name}`;
      const hasMoved = earlier?.selectors[backend] !== undefined && earlier.selectors[backend] !== hash;
      demand(!hasMoved || podsBehind(route, backend) > 0, 'No route without pods', () => {
        return `${name()} now selects ${this.#app.imageWith(hash)}, which has no pod`;
      });
      if (weight <= (earlier?.weights[backend] ?? 0) || cannotWait) continue;
      const known = this.#app.proxies.get(route.proxy)!.knownPods(backend, hash);
      const needs = Math.min(this.#needs(route, hash, weight), capacityOf(before, hash));
      demand(known >= needs, 'No route without pods', () => {
        return `${name()} gets ${weight}%, and the proxy knows ${known} of ${needs} pods`;
      });
    }
  }

  #checkShift(route: Route, write: Write): void {
    const before = this.#before;
    const earlier =
      before.routes.find(({ name }) => name === route.name)?.shares ?? new Map<string, number>();
    const losers = [...earlier].filter(([hash, share]) => (route.shares.get(hash) ?? 0) < share);
    const movesPointer = write.target.kind === kinds.service || write.target.kind.kind === 'DestinationRule';

    for (const [hash, share] of route.shares) {
      // An unpinned selector picks the pods that had the traffic, and more.
      if (share <= (earlier.get(hash) ?? 0) || hash === UNPINNED || this.#rollout.spec.replicas === 0)
        continue;
      const has = capacityOf(before, hash);
      // From an unpinned Service to the only version with pods, the same pods keep the traffic.
      const carriesBetter =
        (movesPointer || losers.some(([from]) => from === UNPINNED)) &&
        has > 0 &&
        losers.every(([from]) => capacityOf(before, from) <= has);
      const gets = () => `${route.name} now sends ${share}% to ${this.#app.imageWith(hash)}`;
      const needs = this.#needs(route, hash);
      demand(
        has >= needs || carriesBetter,
        'No route without pods',
        () => `${gets()}, which has ${has} of ${needs} pods`,
      );
      demand(route.isMatch || share <= this.#shareEarnedBy(hash), 'No traffic ahead of the steps', gets);
    }
  }

  #shareEarnedBy(hash: string): number {
    const rollout = this.#rollout;
    const { status, spec } = rollout;
    if (hash === status.stableRS) return 100;
    if (seemsDown(this.#before, status.stableRS) && !status.abort) return 100;
    if (hash !== status.currentPodHash || status.abort) return 0;
    if (this.#wasFrozen && !isBasicCanary(rollout)) return 0;
    const isFree =
      spec.strategy.blueGreen ||
      status.promoteFull ||
      isPastSteps(rollout) ||
      isRollback(rollout, [...this.#before.versions.keys()]);
    const earned = Math.max(...weightsReached(rollout));
    // With one replica and no surge, any weight may round to that one pod.
    const isOnlyPod =
      isBasicCanary(rollout) && earned > 0 && spec.replicas + rollingLimits(rollout).surge <= 1;
    return isFree || isOnlyPod ? 100 : earned;
  }

  #checkCut(hash: string, after: View, write: Write): void {
    const rollout = this.#rollout;
    const [was, is] = [this.#before.versions.get(hash)!, after.versions.get(hash) ?? NONE];
    const isEviction = write.op === 'evict';
    if (isEviction ? is.known >= was.known : is.size - is.spares >= was.size - was.spares) return;

    const { surge, unavailable } = rollingLimits(rollout);
    // With one replica and no surge, the strategy itself asks for a gap.
    if (rollout.spec.replicas + surge <= 1) return;
    const left = isEviction ? is.capacity : is.size;
    for (const route of after.believed) {
      // A load balancer takes no harm from an empty target group that has no weight.
      const { selectors } =
        (route.proxy === 'alb' && after.routes.find(({ name }) => name === route.name)) || route;
      const isNamed = Object.keys(route.weights).some((backend) => selectors[backend] === hash);
      const full = Math.max(this.#needs(route, hash), isNamed ? podsToCarry(rollout, 1) : 0);
      const needs = isEviction ? Math.max(full - unavailable, Math.min(full, 1)) : full;
      demand(left >= needs, 'No capacity cut from under a route', () => {
        return `${this.#app.imageWith(hash)} is left with ${left} of ${needs} pods for ${route.shares.get(hash) ?? 0}% of ${route.name}, as its proxy has it`;
      });
    }
    const isNothingLost = isEviction || capacityOf(this.#before, UNPINNED) === 0;
    const total = isNothingLost ? Infinity : sum(after, ({ size }) => size);
    for (const route of after.routes) {
      demand(
        total >= this.#needs(route, UNPINNED),
        'No capacity cut from under a route',
        () => `${total} pods are left behind the unpinned ${route.name}`,
      );
    }
    const staysWhole = !isBasicCanary(rollout) && !rollout.spec.strategy.canary?.dynamicStableScale;
    demand(
      !staysWhole || hash !== rollout.status.stableRS || is.size >= rollout.spec.replicas,
      'The stable version keeps its size',
      () => `it is down to ${is.size}`,
    );
  }

  #checkRollingLimits(after: View): void {
    const { replicas } = this.#rollout.spec;
    const { surge, unavailable } = rollingLimits(this.#rollout);
    const left = capacityOf(after, UNPINNED);
    const isCut = sum(after, ({ known }) => known) < sum(this.#before, ({ known }) => known);
    demand(
      !isCut || left >= replicas - unavailable,
      'maxUnavailable holds',
      () => `${left} of ${replicas} pods are left`,
    );

    const footprint = ({ size, pods }: Version) => Math.max(size, pods);
    const total = sum(after, footprint);
    const most = replicas + surge + (isRestarting(this.#rollout) ? 1 : 0);
    // A cut in the replica count can leave more pods than that, and the one spare comes on top of those too.
    const sparesIn = (view: View) => sum(view, ({ spares }) => spares);
    const spare = sparesIn(this.#before) === 0 && sparesIn(after) === 1 ? 1 : 0;
    demand(
      total <= Math.max(most, sum(this.#before, footprint) + spare),
      'maxSurge holds',
      () => `${total} pods, of at most ${most}`,
    );
  }
}
