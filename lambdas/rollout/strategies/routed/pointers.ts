import type { Write } from '../../../../shared/plan/controller.ts';
import type { Pointer } from '../../../../shared/traffic/pointer.ts';
import { isFastTracked, isHalted, isPromoted, isRewiring, type Update } from '../../update.ts';
import { total, type Version } from '../../version.ts';
import { couldSelect, selects } from '../services.ts';
import { isCanaryIdle, isLent, isOn, type Side, stableNeeds, type Traffic } from './traffic.ts';
import { canaryNeeds, isStableDown } from './weight.ts';

/** A lane, and what every move of its pointers depends on. */
export interface LaneState {
  traffic: Traffic;
  stable: Version;
  /** Whether proxies have the present weights. Until then, a side with no weight may still get requests. */
  isFollowed: boolean;
}

/** An unpinned pointer may be serving from pods that are not ours, so it waits for the whole version. */
const hasPodsFor = (update: Update, pointer: Pointer, version: Version, needed = 1) =>
  update.replicas === 0 ||
  (version.proven >= Math.max(needed, pointer.hash ? 0 : version.size, 1) &&
    couldSelect(update, pointer, version));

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
export function pointStableSide(update: Update, { traffic, stable, isFollowed }: LaneState): Write[] {
  const side = traffic.stable;
  const needed = stableNeeds(update, traffic, side.weight);
  const isFailing = side.isEmpty || (traffic.canary.isEmpty && traffic.canary.weight > 0);
  const cannotWait = isFailing || (Boolean(update.status.abort) && isLent(update, side));
  return moveAll(side, stable, (pointer) => {
    const picked = update.versions.filter(
      (version) => (!pointer.hash || version.hash === pointer.hash) && selects(update, pointer, version),
    );
    const availableNow = total(picked, ({ available }) => available);
    const mayGo = isFollowed || cannotWait || !pointer.hash;
    return mayGo && hasPodsFor(update, pointer, stable, Math.min(needed, availableNow));
  });
}

/** The canary side moves while it is idle, so that a new version starts from no traffic. */
export function pointCanarySide(update: Update, lane: LaneState, size: number): Write[] {
  const { traffic, stable, isFollowed } = lane;
  const { current, status } = update;
  const side = traffic.canary;
  const isUpdating = !isPromoted(update) && !status.abort && !isRewiring(update);
  const isIdle = isCanaryIdle(traffic);
  const mayGo = (pointer: Pointer) => isFollowed || side.isEmpty || !pointer.hash;

  const cannotWaitToDrain = isUpdating && (isFastTracked(update) || isStableDown(update, traffic, stable));
  if (!isIdle && cannotWaitToDrain && !isHalted(update)) {
    const carries = current.proven >= canaryNeeds(update, side.weight);
    return moveAll(
      side,
      current,
      (pointer) => mayGo(pointer) && carries && couldSelect(update, pointer, current),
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
    (pointer) => isIdle && (mayGo(pointer) || isRetreat) && hasPodsFor(update, pointer, version),
  );
}

/**
 * The load balancer adds readiness gates only to pods that a Service selects when they are made. So ping-pong's idle
 * Service selects every version until the new one has a pod.
 */
const wantsReadinessGates = ({ routing }: Traffic) => routing.swapsSides && Boolean(routing.config.alb);

/** Whether the new version's first pods should wait for that Service, which is about to select them. */
export const awaitsReadinessGates = ({ current }: Update, { traffic, isFollowed }: LaneState): boolean =>
  wantsReadinessGates(traffic) &&
  current.size === 0 &&
  !isFollowed &&
  isCanaryIdle(traffic) &&
  traffic.canary.pointers.some(({ hash }) => hash && hash !== current.hash);

/**
 * Some proxies drop a whole route if it names a Service with no pod. So an empty canary side takes the stable pods,
 * and an empty stable side that has no weight takes the canary's.
 */
export function fillEmptySide(update: Update, { traffic, stable }: LaneState): Write[] {
  const fill = (side: Side, version?: Version) =>
    version
      ? moveAll(side, version, (pointer) => version.proven > 0 && selects(update, pointer, version))
      : [];
  if (traffic.canary.isEmpty) return fill(traffic.canary, stable);
  const mayLend = traffic.stable.weight === 0 && (traffic.stable.isEmpty || isLent(update, traffic.stable));
  const canary = update.versions.find((version) => isOn(traffic.canary, version));
  return mayLend && stable.available === 0 ? fill(traffic.stable, canary) : [];
}
