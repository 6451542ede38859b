import { isDeepStrictEqual } from 'node:util';
import { lanesOf } from '../../../shared/api/argo/rollout-references.ts';
import { earliest } from '../../../shared/runtime/time.ts';
import { routers } from '../../../shared/traffic/routers.ts';
import {
  chosenSettleSeconds,
  nextToSettle,
  SERVICE_SETTLE_SECONDS,
  withFacts,
} from '../../../shared/traffic/settling.ts';
import { isBlind, type Release } from '../release.ts';
import type { Live } from '../snapshot.ts';
import type { Version } from '../version.ts';
import { basicCanary } from './basic-canary.ts';
import { blueGreen } from './blue-green.ts';
import { type Course, firstMove, type Proposal } from './course.ts';
import { rewire } from './rewire.ts';
import { routedCanary } from './routed-canary.ts';

/** How long a Rollout's proxies may lag. A load balancer that AWS is asked about needs no allowance, bar header routes. */
export function settleSeconds({ rollout, objects, verifyTargetGroups }: Live): number {
  const chosen = chosenSettleSeconds(rollout.metadata);
  if (chosen.ok && chosen.value !== undefined) return chosen.value;
  const each = lanesOf(rollout).map(({ config, ...routing }) =>
    routers.settleSeconds(
      {
        ...routing,
        config: verifyTargetGroups && !config.managedRoutes?.length ? { ...config, alb: undefined } : config,
      },
      objects,
    ),
  );
  return Math.max(SERVICE_SETTLE_SECONDS, ...each);
}

export function steer(release: Release): Course {
  const { stable, settling } = release;
  if (!stable) return { move: [], waitingFor: 'the first deploy to start' };
  const course = choose(release, stable);
  const settlesAt = nextToSettle({ ...settling, sightings: withFacts(settling, course.facts ?? {}) });
  if (!settlesAt) return course;

  // Whatever would be different if proxies did not lag is waiting for them.
  const unhindered = choose({ ...release, settling: { ...settling, seconds: 0 } }, stable);
  const outcome = ({ move, seen, calls, isRewired }: Course) => [move, seen, calls, isRewired];
  if (isDeepStrictEqual(outcome(course), outcome(unhindered))) return course;
  return {
    ...course,
    isSettling: true,
    waitingFor: `proxies to catch up, which may take ${settling.seconds} s`,
    wakeAt: earliest(course.wakeAt, settlesAt),
  };
}

function choose(release: Release, stable: Version): Course {
  const { obstacle, status } = release;
  const proposal = propose(release, stable);
  const { routing, growth, cuts, ...findings } =
    obstacle?.kind === 'rewiring' ? rewire(release, obstacle.to, proposal) : proposal;
  // The template that is starting may want pods that the last one has no more use for.
  const mayCut = !isBlind(release) && (obstacle?.kind !== 'starting' || status.abort);
  return { ...findings, move: firstMove(release, [...routing, ...growth, ...(mayCut ? cuts : [])]) };
}

function propose(release: Release, stable: Version): Proposal {
  const { strategy } = release.rollout.spec;
  if (strategy?.blueGreen) return blueGreen(release, stable, strategy.blueGreen);
  return strategy?.canary?.trafficRouting ? routedCanary(release, stable) : basicCanary(release, stable);
}
