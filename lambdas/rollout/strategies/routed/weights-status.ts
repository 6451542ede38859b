import { isDeepStrictEqual } from 'node:util';
import type { Update } from '../../update.ts';
import type { Course } from '../course.ts';
import { askAws, type TargetCheck } from '../verified.ts';
import type { Entry } from './experiments.ts';
import type { Traffic } from './traffic.ts';

/** The live weights as status and, where the load balancer is asked, whether it has them too. */
export function observeWeights(
  update: Update,
  { routing, stable, canary, experimentWeight }: Traffic,
  additional: Entry[],
): Pick<Course, 'seen'> & Pick<TargetCheck, 'pending'> {
  const { config, stableService = '', canaryService = '', namespace, maxWeight } = routing;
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
  if (!update.verifyTargetGroups || !config.alb) return { seen: { canary: { weights } } };

  const byService = (split: { canary: Entry; stable: Entry; additional?: Entry[] }) =>
    Object.fromEntries(
      [split.canary, split.stable, ...(split.additional ?? [])].map((to) => [
        to.serviceName ?? '',
        to.weight,
      ]),
    );
  const { status } = update;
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
  const { verdict, pending }: TargetCheck = isKnown ? {} : askAws(update, { check: 'weights', ...question });

  return {
    pending,
    seen: {
      canary: { weights: { ...weights, verified: !pending } },
      alb: verdict?.albs?.[0] ?? status.alb,
      albs: config.alb.ingresses ? (verdict?.albs ?? status.albs) : undefined,
    },
  };
}
