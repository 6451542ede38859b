import type { Pointer } from '../../../../shared/traffic/pointer.ts';
import type { LiveSplit, Routing } from '../../../../shared/traffic/router.ts';
import { hasRouter, routers } from '../../../../shared/traffic/routers.ts';
import { isPromoted, type Release, versionWithHash } from '../../release.ts';
import type { Version } from '../../version.ts';
import { pointerNamed } from '../services.ts';

/** One of the two destinations of a split. */
export interface Side {
  pointers: Pointer[];
  /** The most that any route sends it. Routes differ only after drift or a crash between two writes. */
  weight: number;
}

/** Where requests go now, read from the routers and Services themselves and never from our status. */
export interface Traffic {
  routing: Routing;
  stable: Side;
  canary: Side & { hasMatchRoutes: boolean };
  experimentWeight: number;
}

const UNSPLIT: LiveSplit = { canaryWeights: [0], experimentWeight: 0, hasMatchRoutes: false };

export function liveTraffic(release: Release, routing: Routing): Traffic {
  const { canaryWeights, hasMatchRoutes, experimentWeight, pointers } = hasRouter(routing.config)
    ? routers.read(routing, release.objects)
    : UNSPLIT;
  const pointersTo = (service?: string, subset?: Pointer) =>
    [pointerNamed(release, service), subset].filter((pointer) => pointer !== undefined);
  return {
    routing,
    experimentWeight,
    stable: {
      pointers: pointersTo(routing.stableService, pointers?.stable),
      weight: routing.maxWeight - Math.min(...canaryWeights),
    },
    canary: {
      pointers: pointersTo(routing.canaryService, pointers?.canary),
      weight: Math.max(...canaryWeights),
      hasMatchRoutes,
    },
  };
}

export const isOn = (side: Side, version: Version): boolean =>
  side.pointers.every(({ hash }) => hash === version.hash);

export const touches = (side: Side, version: Version): boolean =>
  side.pointers.some(({ hash }) => hash === version.hash);

export const isCanaryIdle = ({ canary }: Traffic): boolean => canary.weight === 0 && !canary.hasMatchRoutes;

/** Whether both sides pick the same pods, as just after a promotion. Weight then moves between them freely. */
export const isOneVersion = ({ stable, canary }: Traffic): boolean =>
  new Set([...stable.pointers, ...canary.pointers].map(({ hash }) => hash)).size === 1;

/** The pods that the stable side needs for a share: rounded down, but never to none. */
export function stableNeeds({ replicas }: Release, { routing }: Traffic, weight: number): number {
  if (weight === 0 || replicas === 0) return 0;
  return Math.max(1, Math.floor((replicas * weight) / routing.maxWeight));
}

/**
 * The pods known to be behind the stable side. An unpinned pointer picks every version's, and others besides,
 * but during an update only the stable version's are sure to stay.
 */
export function provenBehindStable(release: Release, { stable }: Traffic): number {
  const unpinned = isPromoted(release) ? Infinity : (release.stable?.proven ?? 0);
  return Math.min(
    ...stable.pointers.map(({ hash }) => (hash ? (versionWithHash(release, hash)?.proven ?? 0) : unpinned)),
  );
}
