import type { Write } from '../../../../shared/runtime/controller.ts';
import type { Pointer } from '../../../../shared/traffic/pointer.ts';
import { isFastTracked, isHalted, isPromoted, type Release } from '../../release.ts';
import { total, type Version } from '../../version.ts';
import { isCanaryIdle, stableNeeds, type Traffic } from './traffic.ts';
import { currentCarries, isStableDown } from './weight.ts';

/** An unpinned pointer may be serving from pods that are not ours, so it waits for the whole version. */
const hasPodsFor = (release: Release, pointer: Pointer, version: Version, needed = 1) =>
  release.replicas === 0 || version.proven >= Math.max(needed, pointer.hash ? 0 : version.size, 1);

const moveAll = (pointers: Pointer[], version: Version, mayMove: (pointer: Pointer) => boolean) =>
  pointers.flatMap((pointer) =>
    pointer.hash === version.hash || mayMove(pointer) ? pointer.pointAt(version.hash) : [],
  );

/** The stable side moves when the stable version can carry its share, or carry it better than what has it now. */
export function pointStableSide(release: Release, traffic: Traffic, stable: Version): Write[] {
  const needed = stableNeeds(release, traffic, traffic.stable.weight);
  return moveAll(traffic.stable.pointers, stable, (pointer) => {
    const picked = release.versions.filter(({ hash }) => !pointer.hash || hash === pointer.hash);
    const availableNow = total(picked, ({ available }) => available);
    return hasPodsFor(release, pointer, stable, Math.min(needed, availableNow));
  });
}

/** The canary side moves while it is idle, so that a new version starts from no traffic. */
export function pointCanarySide(release: Release, traffic: Traffic, stable: Version, size: number): Write[] {
  const { current, status } = release;
  const { pointers, weight } = traffic.canary;
  const isUpdating = !isPromoted(release) && !status.abort;
  const isIdle = isCanaryIdle(traffic);

  const cannotWaitToDrain = isUpdating && (isFastTracked(release) || isStableDown(release, traffic, stable));
  if (!isIdle && cannotWaitToDrain && !isHalted(release)) {
    return moveAll(pointers, current, () => currentCarries(release, weight));
  }
  if (traffic.routing.swapsSides) {
    // Before the pods exist: the load balancer adds readiness gates only to pods that a Service selects.
    return isUpdating ? moveAll(pointers, current, () => isIdle) : [];
  }
  const version = isUpdating && size > 0 ? current : stable;
  return moveAll(pointers, version, (pointer) => isIdle && hasPodsFor(release, pointer, version));
}
