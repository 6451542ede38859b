import { argoAnnotations } from '../../../shared/api/argo/names.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/runtime/controller.ts';
import { earliest, secondsAfter } from '../../../shared/runtime/time.ts';
import { edit } from '../../../shared/runtime/writes.ts';
import { type Release } from '../release.ts';
import type { Version } from '../version.ts';
import { shrink } from './resize.ts';

// A version that has lost its traffic keeps its pods for a while, since a way back is quickest while they run.
// Callers pass only versions that nothing points at.

export const DEFAULT_DELAY_SECONDS = 30;

export interface Retirement {
  /** Starts the delay, which may run beside the settle time. */
  schedule: Write[];
  cut: Write[];
  wakeAt?: Date;
}

export const together = (...each: Retirement[]): Retirement => ({
  schedule: each.flatMap(({ schedule }) => schedule),
  cut: each.flatMap(({ cut }) => cut),
  wakeAt: earliest(...each.map(({ wakeAt }) => wakeAt)),
});

function setDeadline({ replicaSet, name }: Version, deadline: Date | null): Write[] {
  const annotations = { [argoAnnotations.scaleDownDeadline]: deadline && timestamp(deadline) };
  const reason = deadline ? `schedule the scale-down of ${name}` : `call off the scale-down of ${name}`;
  return edit(kinds.replicaSet, replicaSet, { metadata: { annotations } }, { reason });
}

export function retire(release: Release, version: Version, delaySeconds: number): Retirement {
  const { scaleDownAt, size } = version;
  if (size === 0) return together();
  if (delaySeconds === 0 || (scaleDownAt && scaleDownAt <= release.now)) {
    return { schedule: [], cut: shrink(release, version, 0) };
  }
  const schedule = scaleDownAt ? [] : setDeadline(version, secondsAfter(release.now, delaySeconds));
  return { schedule, cut: [], wakeAt: scaleDownAt };
}

/** Retires versions, newest first. Those past `limit` do not wait. */
export function retireAll(
  release: Release,
  versions: Version[],
  policy: { delayFor: (version: Version) => number; limit?: number },
): Retirement {
  const running = versions.filter(({ size }) => size > 0);
  const waiting = running.filter((version) => policy.delayFor(version) > 0).slice(0, policy.limit);
  const each = running.map((version) =>
    retire(release, version, waiting.includes(version) ? policy.delayFor(version) : 0),
  );
  return together(...each);
}

/** Takes the deadline off versions that are wanted again. */
export function reprieve({ current, stable, status }: Release): Write[] {
  const wanted = new Set([stable, status.abort ? undefined : current]);
  return [...wanted].flatMap((version) => (version?.scaleDownAt ? setDeadline(version, null) : []));
}
