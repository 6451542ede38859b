import type { ExperimentShare, LiveSplit, Routing, Split } from './router.ts';

// The arithmetic of routers that keep a list of backends with relative weights.

export interface Weighted {
  weight?: number;
}

/** An experiment goes by the name of its Service. `other` is somebody else's, and is never changed. */
export type Role = 'stable' | 'canary' | 'other' | { experiment: string };

/** How one product's backends are understood. */
export interface Dialect<T extends Weighted> {
  roleOf(backend: T): Role;
  /** The weight of a backend that states none. */
  defaultWeight: number;
  /** Absent if the product is given no experiments. Gives nothing for one that it cannot reach. */
  experimentBeside?(canary: T, experiment: ExperimentShare): T | undefined;
}

export function roleByService(name: string | undefined, routing: Routing, experiments: string[] = []): Role {
  if (name === undefined) return 'other';
  if (name === routing.stableService) return 'stable';
  if (name === routing.canaryService) return 'canary';
  return experiments.includes(name) ? { experiment: name } : 'other';
}

/** Those that a route may name. Many proxies fail a whole route over one backend that has no pods yet. */
export const servedExperiments = ({ experiments }: Split) => experiments.filter(({ weight }) => weight > 0);

/** All traffic to the stable side. */
export const AT_REST: Split = { canaryWeight: 0, experiments: [], routes: [] };

export const missingService = ({ stableService, canaryService }: Routing): string | undefined =>
  stableService && canaryService ? undefined : 'needs both stableService and canaryService';

export const missingSide = <T extends Weighted>(backends: T[], dialect: Dialect<T>) =>
  (['stable', 'canary'] as const).find((side) => !backends.some((each) => dialect.roleOf(each) === side));

export function weightOf<T extends Weighted>(
  backends: T[],
  dialect: Dialect<T>,
  wanted: Extract<Role, string> | 'experiment',
): number {
  return backends.reduce((sum, backend) => {
    const role = dialect.roleOf(backend);
    const counts = (typeof role === 'string' ? role : 'experiment') === wanted;
    return counts ? sum + (backend.weight ?? dialect.defaultWeight) : sum;
  }, 0);
}

export interface Shares {
  canary: number;
  experiments: number;
}

/**
 * Other backends count only up to the room that ours leave under `maxWeight`. Past that they take load off
 * every version alike, and counting them would keep the canary from ever reaching its weight.
 */
export function sharesOf<T extends Weighted>(backends: T[], dialect: Dialect<T>, maxWeight: number): Shares {
  const canary = weightOf(backends, dialect, 'canary');
  const experiments = weightOf(backends, dialect, 'experiment');
  const ours = canary + experiments + weightOf(backends, dialect, 'stable');
  const total = Math.max(ours, Math.min(ours + weightOf(backends, dialect, 'other'), maxWeight));
  const share = (weight: number) => (total > 0 ? (weight * maxWeight) / total : 0);
  return { canary: share(canary), experiments: share(experiments) };
}

/**
 * Status and routers take whole weights, and a planner may write back one that it read. So a share that falls
 * between two is reported as both, which understates neither side.
 */
export const liveSplit = (routes: Shares[], hasMatchRoutes = false): LiveSplit => ({
  canaryWeights: routes.flatMap(({ canary }) => [...new Set([Math.floor(canary), Math.ceil(canary)])]),
  experimentWeight: Math.max(0, ...routes.map(({ experiments }) => Math.ceil(experiments))),
  hasMatchRoutes,
});

/**
 * The list that splits `total` as asked, in its present order. A backend that is right already is left as it
 * is, and one that is listed twice gets its weight once.
 */
export function reweighted<T extends Weighted>(
  backends: T[],
  dialect: Dialect<T>,
  split: Split,
  total: number,
): T[] {
  const canary = backends.find((backend) => dialect.roleOf(backend) === 'canary');
  const experiments = new Map(
    servedExperiments(split).flatMap((experiment) => {
      const backend = canary && dialect.experimentBeside?.(canary, experiment);
      return backend ? [[experiment.service, { ...backend, weight: experiment.weight }] as const] : [];
    }),
  );
  const stable = [...experiments.values()].reduce(
    (rest, each) => rest - each.weight,
    total - split.canaryWeight,
  );
  const unassigned = { canary: split.canaryWeight, stable: Math.max(0, stable) };

  const kept = backends.flatMap((backend) => {
    const role = dialect.roleOf(backend);
    if (role === 'other') return [backend];
    const weight = typeof role === 'string' ? unassigned[role] : experiments.get(role.experiment)?.weight;
    if (typeof role === 'string') unassigned[role] = 0;
    else experiments.delete(role.experiment);
    if (weight === undefined) return [];
    return [weight === (backend.weight ?? dialect.defaultWeight) ? backend : { ...backend, weight }];
  });
  return [...kept, ...experiments.values()];
}
