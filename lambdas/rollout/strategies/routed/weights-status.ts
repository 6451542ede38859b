import { isDeepStrictEqual } from 'node:util';
import type { Split } from '../../../../shared/traffic/router.ts';
import type { Release } from '../../release.ts';
import type { Course } from '../course.ts';
import { askAws, type Check } from '../verified.ts';
import type { Traffic } from './traffic.ts';

type Destination = { weight: number; serviceName?: string };

export const isOnRecord = ({ rollout }: Release, { service }: Split['experiments'][number]): boolean =>
  rollout.status?.canary?.weights?.additional?.some(({ serviceName }) => serviceName === service) ?? false;

/** The live weights as status and, where the load balancer is asked, whether it has them too. */
export function observeWeights(
  release: Release,
  { routing, stable, canary, experimentWeight }: Traffic,
  experiments: Split['experiments'],
): Pick<Course, 'seen'> & Pick<Check, 'pending'> {
  const { config, stableService = '', canaryService = '', namespace, maxWeight } = routing;
  // An Experiment keeps its pods while it is named here, so an entry comes before its route and goes after it.
  const wanted = experiments.map(({ service, hash, weight }) => ({
    weight,
    serviceName: service,
    podTemplateHash: hash,
  }));
  const leaving = (release.status.canary?.weights?.additional ?? []).filter(({ serviceName }) =>
    wanted.every((entry) => entry.serviceName !== serviceName),
  );
  const isOnlyWanted = [0, wanted.reduce((sum, { weight }) => sum + weight, 0)].includes(experimentWeight);
  const additional = isOnlyWanted ? wanted : [...wanted, ...leaving];
  const weights = {
    canary: {
      weight: canary.weight,
      serviceName: routing.canaryService,
      podTemplateHash: canary.pointers[0]?.hash,
    },
    stable: {
      weight: maxWeight - canary.weight - experimentWeight,
      serviceName: routing.stableService,
      podTemplateHash: stable.pointers[0]?.hash,
    },
    additional: additional.length > 0 ? additional : undefined,
  };
  if (!release.verifyTargetGroups || !config.alb) return { seen: { canary: { weights } } };

  const byService = (split: { canary: Destination; stable: Destination; additional?: Destination[] }) =>
    Object.fromEntries(
      [split.canary, split.stable, ...(split.additional ?? [])].map((to) => [
        to.serviceName ?? '',
        to.weight,
      ]),
    );
  const { status } = release;
  const stored = status.canary?.weights;
  const isKnown = stored?.verified && isDeepStrictEqual(byService(stored), byService(weights));
  const { ingress, ingresses = ingress ? [ingress] : [], servicePort } = config.alb;
  const question = {
    namespace,
    ingresses,
    servicePort,
    stableService,
    canaryService,
    weights: byService(weights),
  };
  const { verdict, pending }: Check = isKnown ? {} : askAws(release, { check: 'weights', ...question });

  return {
    pending,
    seen: {
      canary: { weights: { ...weights, verified: !pending } },
      alb: verdict?.albs?.[0] ?? status.alb,
      albs: config.alb.ingresses ? (verdict?.albs ?? status.albs) : undefined,
    },
  };
}
