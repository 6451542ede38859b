import type { Pointer } from '../../../../shared/traffic/pointer.ts';
import type { LiveSplit, Routing } from '../../../../shared/traffic/router.ts';
import { hasRouter, routers } from '../../../../shared/traffic/routers.ts';
import { type Facts, settledCount } from '../../../../shared/traffic/settling.ts';
import { isPromoted, isRewiring, type Update, versionWithHash } from '../../update.ts';
import type { Version } from '../../version.ts';
import { pointerNamed, selectorsFact, selects } from '../services.ts';

/** One of the two destinations of a split. */
export interface Side {
  pointers: Pointer[];
  /** The most that any route sends it. Routes differ only after drift or a crash between two writes. */
  weight: number;
  /** The pods that it really selects, counted as a `Version` counts its own. */
  available: number;
  proven: number;
  /** Those of the available pods that proxies have had time to learn of, or all if weight must not wait. */
  learned: number;
  /** Whether its requests are sure to fail. */
  isEmpty: boolean;
}

/** Where requests go now, read from the routers and Services themselves and never from our status. */
export interface Traffic {
  routing: Routing;
  stable: Side;
  canary: Side & { hasMatchRoutes: boolean };
  experimentWeight: number;
}

const UNSPLIT: LiveSplit = { canaryWeights: [0], experimentWeight: 0, hasMatchRoutes: false };

export function liveTraffic(update: Update, routing: Routing): Traffic {
  const { canaryWeights, hasMatchRoutes, experimentWeight, pointers } = hasRouter(routing.config)
    ? routers.read(routing, update.objects)
    : UNSPLIT;
  const canary = {
    ...sideOf(update, routing.canaryService, pointers?.canary),
    weight: Math.max(...canaryWeights),
    hasMatchRoutes,
  };
  const stable = {
    ...sideOf(update, routing.stableService, pointers?.stable),
    weight: routing.maxWeight - Math.min(...canaryWeights),
  };
  const traffic = { routing, experimentWeight, stable, canary };
  // Just after a promotion the stable side is still on the old version, which gets nothing back while the new one runs.
  const isBehind =
    stable.pointers.some(({ hash }) => hash && hash !== update.stable?.hash) && !canary.isEmpty;
  return {
    ...traffic,
    stable:
      isLent(update, stable) || isBehind
        ? { ...stable, proven: 0, learned: 0 }
        : hurried(stable, isUrgent(update, traffic)),
    canary: hurried(canary, stable.isEmpty),
  };
}

const hurried = <T extends Side>(side: T, isHurried: boolean): T =>
  isHurried ? { ...side, learned: side.available } : side;

/** Whether weight leaves the canary side without waiting for proxies: it is aborted, or has no pod. */
export const isUrgent = ({ status, stable }: Update, { canary }: Traffic): boolean =>
  canary.isEmpty || Boolean(status.abort && stable && !isOn(canary, stable));

function sideOf(update: Update, service?: string, subset?: Pointer): Omit<Side, 'weight'> {
  const named = pointerNamed(update, service);
  const pointers = [named, subset].filter((pointer) => pointer !== undefined);
  // A Service that the same edit has dropped and deleted must not hold up the end of its routes.
  const isMissing = Boolean(service) && !named && !isRewiring(update);
  const count = (pods: (version: Version) => number) =>
    isMissing ? 0 : Math.min(...pointers.map((pointer) => podsBehind(update, pointer, pods)));
  const available = count((version) => version.available);
  const isPinned = pointers.every(({ hash }) => hash);
  return {
    pointers,
    available,
    proven: count(({ proven }) => proven),
    learned:
      available === Infinity ? available : settledCount(update.settling, podsFact(pointers), available),
    isEmpty: update.replicas > 0 && available === 0 && isPinned,
  };
}

/**
 * An unpinned pointer picks every version's pods, and others besides, but during an update only the stable
 * version's are sure to stay.
 */
function podsBehind(update: Update, pointer: Pointer, pods: (version: Version) => number): number {
  if (!pointer.hash && isPromoted(update)) return Infinity;
  const version = pointer.hash ? versionWithHash(update, pointer.hash) : update.stable;
  return version && selects(update, pointer, version) ? pods(version) : 0;
}

const podsFact = (pointers: Pointer[]) => `pods of ${selectorsFact(pointers)}`;

/** The pods of each side that may be given weight next. */
export function podFacts(update: Update, { stable, canary }: Traffic): Facts {
  const isTrying = !isPromoted(update) && !update.status.abort && isOn(canary, update.current);
  const sides = [...(canary.weight > 0 ? [stable] : []), ...(isTrying ? [canary] : [])];
  return Object.fromEntries(
    sides.flatMap(({ pointers, available }) =>
      available < Infinity ? [[podsFact(pointers), available]] : [],
    ),
  );
}

/** Names the fact that routes are as they are now. It holds when ping and pong swap roles. */
export function weightsFact(lanes: Traffic[]): string {
  const weights = lanes.flatMap(({ routing, stable, canary, experimentWeight }) => [
    `${routing.stableService ?? 'stable'} ${stable.weight}`,
    `${routing.canaryService ?? 'canary'} ${canary.weight}`,
    ...(canary.hasMatchRoutes ? ['match routes'] : []),
    ...(experimentWeight > 0 ? [`experiments ${experimentWeight}`] : []),
  ]);
  return `weights of ${weights.sort().join(', ')}`;
}

export const isOn = ({ pointers }: Pick<Side, 'pointers'>, version: Version): boolean =>
  pointers.every(({ hash }) => hash === version.hash);

export const touches = (side: Side, version: Version): boolean =>
  side.pointers.some(({ hash }) => hash === version.hash);

/** Whether the stable side is on a version that has not been promoted, for want of a stable pod. It gains no weight. */
export const isLent = ({ versions, stable }: Update, side: Side): boolean =>
  versions.some((version) => version.revision > (stable?.revision ?? Infinity) && touches(side, version));

export const isCanaryIdle = ({ canary }: Traffic): boolean => canary.weight === 0 && !canary.hasMatchRoutes;

/** Whether both sides pick the same pods, as just after a promotion. */
export const isOneVersion = ({ stable, canary }: Traffic): boolean =>
  new Set([...stable.pointers, ...canary.pointers].map(({ hash }) => hash)).size === 1;

/** The pods that the stable side needs for a share: rounded down, but never to none. */
export function stableNeeds({ replicas }: Update, { routing }: Traffic, weight: number): number {
  if (weight === 0 || replicas === 0) return 0;
  return Math.max(1, Math.floor((replicas * weight) / routing.maxWeight));
}
