import type { Write } from '../../../../shared/runtime/controller.ts';
import type { Pointer } from '../../../../shared/traffic/pointer.ts';
import { isFastTracked, isHalted, isPromoted, isRewiring, type Release } from '../../release.ts';
import { total, type Version } from '../../version.ts';
import { couldSelect, selects } from '../services.ts';
import { isCanaryIdle, isLent, isOn, type Side, stableNeeds, type Traffic } from './traffic.ts';
import { canaryNeeds, isStableDown } from './weight.ts';

/** A lane, and what every move of its pointers depends on. */
export interface Lane {
  traffic: Traffic;
  stable: Version;
  /** Whether proxies have the present weights. Until then, a side with no weight may still get requests. */
  isFollowed: boolean;
}

/** An unpinned pointer may be serving from pods that are not ours, so it waits for the whole version. */
const hasPodsFor = (release: Release, pointer: Pointer, version: Version, needed = 1) =>
  release.replicas === 0 ||
  (version.proven >= Math.max(needed, pointer.hash ? 0 : version.size, 1) &&
    couldSelect(release, pointer, version));

const moveAll = ({ pointers }: Side, version: Version, mayMove: (pointer: Pointer) => boolean) =>
  pointers.flatMap((pointer) =>
    pointer.hash === version.hash || mayMove(pointer) ? pointer.pointAt(version.hash) : [],
  );

/**
 * A load balancer's target group is empty for a while after its selector moves, so even an abort moves none that may
 * still have weight. Gateway API may be served by one.
 */
const hasTargetGroups = ({ routing: { config } }: Traffic) => Boolean(config.alb ?? config.plugins);

/** The stable side moves when the stable version can carry its share, or carry it better than what has it now. */
export function pointStableSide(release: Release, { traffic, stable, isFollowed }: Lane): Write[] {
  const side = traffic.stable;
  const needed = stableNeeds(release, traffic, side.weight);
  const isFailing = side.isEmpty || (traffic.canary.isEmpty && traffic.canary.weight > 0);
  const cannotWait = isFailing || (Boolean(release.status.abort) && isLent(release, side));
  return moveAll(side, stable, (pointer) => {
    const picked = release.versions.filter(
      (version) => (!pointer.hash || version.hash === pointer.hash) && selects(release, pointer, version),
    );
    const availableNow = total(picked, ({ available }) => available);
    const mayGo = isFollowed || cannotWait || !pointer.hash;
    return mayGo && hasPodsFor(release, pointer, stable, Math.min(needed, availableNow));
  });
}

/** The canary side moves while it is idle, so that a new version starts from no traffic. */
export function pointCanarySide(release: Release, lane: Lane, size: number): Write[] {
  const { traffic, stable, isFollowed } = lane;
  const { current, status } = release;
  const side = traffic.canary;
  const isUpdating = !isPromoted(release) && !status.abort && !isRewiring(release);
  const isIdle = isCanaryIdle(traffic);
  const mayGo = (pointer: Pointer) => isFollowed || side.isEmpty || !pointer.hash;

  const cannotWaitToDrain = isUpdating && (isFastTracked(release) || isStableDown(release, traffic, stable));
  if (!isIdle && cannotWaitToDrain && !isHalted(release)) {
    const carries = current.proven >= canaryNeeds(release, side.weight);
    return moveAll(
      side,
      current,
      (pointer) => mayGo(pointer) && carries && couldSelect(release, pointer, current),
    );
  }
  const version = isUpdating && size > 0 ? current : stable;
  if (version !== stable && wantsReadinessGates(traffic)) {
    if (current.available > 0) return moveAll(side, current, (pointer) => isIdle && mayGo(pointer));
    return side.pointers.flatMap((pointer) => (isIdle && mayGo(pointer) ? pointer.pointAt(undefined) : []));
  }
  const isRetreat = Boolean(status.abort) && !hasTargetGroups(traffic);
  return moveAll(
    side,
    version,
    (pointer) => isIdle && (mayGo(pointer) || isRetreat) && hasPodsFor(release, pointer, version),
  );
}

/**
 * The load balancer adds readiness gates only to pods that a Service selects when they are made. So ping-pong's idle
 * Service selects every version until the new one has a pod.
 */
const wantsReadinessGates = ({ routing }: Traffic) => routing.swapsSides && Boolean(routing.config.alb);

/** Whether the new version's first pods should wait for that Service, which is about to select them. */
export const awaitsReadinessGates = ({ current }: Release, { traffic, isFollowed }: Lane): boolean =>
  wantsReadinessGates(traffic) &&
  current.size === 0 &&
  !isFollowed &&
  isCanaryIdle(traffic) &&
  traffic.canary.pointers.some(({ hash }) => hash && hash !== current.hash);

/**
 * Some proxies drop a whole route if it names a Service with no pod. So an empty canary side takes the stable pods,
 * and an empty stable side that has no weight takes the canary's.
 */
export function fillEmptySide(release: Release, { traffic, stable }: Lane): Write[] {
  const fill = (side: Side, version?: Version) =>
    version
      ? moveAll(side, version, (pointer) => version.proven > 0 && selects(release, pointer, version))
      : [];
  if (traffic.canary.isEmpty) return fill(traffic.canary, stable);
  const mayLend = traffic.stable.weight === 0 && (traffic.stable.isEmpty || isLent(release, traffic.stable));
  const canary = release.versions.find((version) => isOn(traffic.canary, version));
  return mayLend && stable.available === 0 ? fill(traffic.stable, canary) : [];
}
