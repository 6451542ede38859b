import { argoAnnotations } from '../../../shared/api/argo/names.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { earliest, secondsAfter } from '../../../shared/plan/time.ts';
import { edit } from '../../../shared/plan/writes.ts';
import type { Update } from '../update.ts';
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

export function retire(update: Update, version: Version, delaySeconds: number): Retirement {
  const { scaleDownAt, size } = version;
  if (size === 0) return together();
  if (delaySeconds === 0 || (scaleDownAt && scaleDownAt <= update.now)) {
    return { schedule: [], cut: shrink(update, version, 0) };
  }
  const schedule = scaleDownAt ? [] : setDeadline(version, secondsAfter(update.now, delaySeconds));
  return { schedule, cut: [], wakeAt: scaleDownAt };
}

/** Retires versions, newest first. Those past `limit` do not wait. */
export function retireAll(
  update: Update,
  versions: Version[],
  policy: { delayFor: (version: Version) => number; limit?: number },
): Retirement {
  const running = versions.filter(({ size }) => size > 0);
  const waiting = running.filter((version) => policy.delayFor(version) > 0).slice(0, policy.limit);
  const each = running.map((version) =>
    retire(update, version, waiting.includes(version) ? policy.delayFor(version) : 0),
  );
  return together(...each);
}

/** Takes the deadline off versions that are wanted again. */
export function reprieve({ current, stable, status }: Update): Write[] {
  const wanted = new Set([stable, status.abort ? undefined : current]);
  return [...wanted].flatMap((version) => (version?.scaleDownAt ? setDeadline(version, null) : []));
}
