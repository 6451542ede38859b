import { isDeepStrictEqual } from 'node:util';
import { earliest } from '../../../shared/plan/time.ts';
import { lanesOf } from '../../../shared/traffic/lanes.ts';
import { routers } from '../../../shared/traffic/routers.ts';
import {
  chosenSettleSeconds,
  nextToSettle,
  SERVICE_SETTLE_SECONDS,
  withFacts,
} from '../../../shared/traffic/settling.ts';
import { isBlind, type Update } from '../update.ts';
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

export function steer(update: Update): Course {
  const { stable, settling } = update;
  if (!stable) return { move: [], waitingFor: 'the first deploy to start' };
  const course = choose(update, stable);
  const settlesAt = nextToSettle({ ...settling, sightings: withFacts(settling, course.facts ?? {}) });
  if (!settlesAt) return course;

  // Whatever would be different if proxies did not lag is waiting for them.
  const unhindered = choose({ ...update, settling: { ...settling, seconds: 0 } }, stable);
  const outcome = ({ move, seen, calls, isRewired }: Course) => [move, seen, calls, isRewired];
  if (isDeepStrictEqual(outcome(course), outcome(unhindered))) return course;
  return {
    ...course,
    isSettling: true,
    waitingFor: `proxies to catch up, which may take ${settling.seconds} s`,
    wakeAt: earliest(course.wakeAt, settlesAt),
  };
}

function choose(update: Update, stable: Version): Course {
  const { obstacle, status } = update;
  const proposal = propose(update, stable);
  const { routing, growth, cuts, ...findings } =
    obstacle?.kind === 'rewiring' ? rewire(update, obstacle.to, proposal) : proposal;
  // The template that is starting may want pods that the last one has no more use for.
  const mayCut = !isBlind(update) && (obstacle?.kind !== 'starting' || status.abort);
  return { ...findings, move: firstMove(update, [...routing, ...growth, ...(mayCut ? cuts : [])]) };
}

function propose(update: Update, stable: Version): Proposal {
  const { strategy } = update.rollout.spec;
  if (strategy?.blueGreen) return blueGreen(update, stable, strategy.blueGreen);
  return strategy?.canary?.trafficRouting ? routedCanary(update, stable) : basicCanary(update, stable);
}
