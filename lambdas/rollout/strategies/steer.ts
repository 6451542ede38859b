import type { Release } from '../release.ts';
import { basicCanary } from './basic-canary.ts';
import { blueGreen } from './blue-green.ts';
import type { Course } from './course.ts';
import { routedCanary } from './routed-canary.ts';

export function steer(release: Release): Course {
  const { stable, rollout } = release;
  const { strategy } = rollout.spec;
  if (!stable) return { move: [], waitingFor: 'the first deploy to start' };
  if (strategy?.blueGreen) return blueGreen(release, stable, strategy.blueGreen);
  return strategy?.canary?.trafficRouting ? routedCanary(release, stable) : basicCanary(release, stable);
}
