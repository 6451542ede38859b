import type { MatchRoute } from '../../../../shared/traffic/router.ts';
import type { Update } from '../../update.ts';
import { canaryOf, stepsInForce } from '../steps.ts';

/** The header and mirror routes that the steps so far leave standing. Worked out afresh, so a lost one returns. */
export function matchRoutesInForce(update: Update): MatchRoute[] {
  const steps = stepsInForce(update);
  return (canaryOf(update).trafficRouting?.managedRoutes ?? []).flatMap(({ name }): MatchRoute[] => {
    const step = steps.findLast((each) => (each.setHeaderRoute ?? each.setMirrorRoute)?.name === name);
    if (step?.setHeaderRoute?.match?.length) return [{ name, header: step.setHeaderRoute }];
    if (step?.setMirrorRoute?.match?.length) return [{ name, mirror: step.setMirrorRoute }];
    return [];
  });
}
