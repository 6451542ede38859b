import { lanesOf } from '../../../shared/api/argo/rollout-references.ts';
import { earliest } from '../../../shared/runtime/time.ts';
import { hasRouter, routers } from '../../../shared/traffic/routers.ts';
import { experimentRoutes } from '../analysis/experiment.ts';
import { isPromoted, type Release } from '../release.ts';
import type { Version } from '../version.ts';
import { type Course, firstMove, missingPods } from './course.ts';
import { grow, shrink } from './resize.ts';
import { DEFAULT_DELAY_SECONDS, reprieve, retire, retireAll, type Retirement } from './retire.ts';
import { matchRoutesInForce } from './routed/match-routes.ts';
import { pointCanarySide, pointStableSide } from './routed/pointers.ts';
import { abortDelay, canaryTarget, sizeForLiveTraffic, stableTarget } from './routed/sizes.ts';
import {
  isCanaryIdle,
  isOn,
  isOneVersion,
  liveTraffic,
  stableNeeds,
  touches,
  type Traffic,
} from './routed/traffic.ts';
import { nextWeight, wantedWeight } from './routed/weight.ts';
import { isOnRecord, observeWeights } from './routed/weights-status.ts';
import { canaryOf, enoughOf } from './steps.ts';
import { checkTargets } from './verified.ts';

/**
 * A router splits the traffic, and pods follow. Three rules keep every route served: weight goes only to pods
 * that are there, a version shrinks only to what its live traffic needs, and a pointer moves only to pods.
 */
export function routedCanary(release: Release, stable: Version): Course {
  const { current } = release;
  const lanes = lanesOf(release.rollout, release.status).map((routing) => liveTraffic(release, routing));
  const splits = lanes
    .filter(({ routing }) => hasRouter(routing.config))
    .map((lane) => steerSplit(release, lane, stable));
  const [first] = splits;
  if (!first) throw new Error('A routed canary needs a router');
  const most = (count: (split: (typeof splits)[number]) => number) => Math.max(...splits.map(count));

  const canarySize = most((split) => split.canarySize);
  const targets = new Map<Version, number>();
  targets.set(
    current,
    most((split) => split.sizes.current),
  );
  targets.set(
    stable,
    most((split) => split.sizes.stable),
  );

  // Until the load balancer has the weights, it may still be using earlier ones: nothing may be taken away.
  const reported = { ...first.traffic, experimentWeight: most(({ traffic }) => traffic.experimentWeight) };
  const { seen, pending: unverified } = observeWeights(release, reported, experimentRoutes(release));
  // A Service that is not pinned yet also picks the superseded pods, so they stay until the others have grown.
  const isGrowing = [...targets].some(([version, size]) => version.size < size);
  const retirement = unverified || isGrowing ? { move: [] } : retireUnused(release, lanes, stable);
  const pending = first.pending ?? unverified;

  return {
    move: firstMove(release, [
      ...lanes.map((lane) => pointStableSide(release, lane, stable)),
      ...lanes.map((lane) =>
        unverified && lane.canary.pointers[0]?.hash ? [] : pointCanarySide(release, lane, stable, canarySize),
      ),
      ...splits.map(({ writes }) => writes),
      reprieve(release),
      [...targets].flatMap(([version, size]) => grow(release, version, size)),
      unverified ? [] : [...targets].flatMap(([version, size]) => shrink(release, version, size)),
      retirement.move,
    ]),
    waitingFor: splits.find(({ waitingFor }) => waitingFor)?.waitingFor ?? pending?.waitingFor,
    calls: pending?.calls,
    wakeAt: earliest(retirement.wakeAt, pending?.wakeAt),
    seen,
  };
}

/** The next weights between one pair of Services, and the pods that this pair needs. */
function steerSplit(release: Release, traffic: Traffic, stable: Version) {
  const { current, objects, status } = release;
  const { routing } = traffic;

  const wanted = wantedWeight(release, traffic, stable);
  const canarySize = isPromoted(release) ? 0 : canaryTarget(release, wanted);
  const isServing = !status.abort && canarySize > 0 && current.available > 0 && isOn(traffic.canary, current);
  const goal = isServing ? wanted : 0;

  // The stable Service has just moved to the promoted pods, and its target group has to learn of them.
  const isVerifiable = routing.config.alb && isHandingBack(traffic);
  const { pending } = isVerifiable ? checkTargets(release, routing.stableService, stable.hash) : {};
  const canaryWeight = pending ? undefined : nextWeight(release, traffic, goal);
  const hasPodsForRoutes = isServing && (current.proven > 0 || traffic.canary.hasMatchRoutes);
  const split = {
    experiments: experimentRoutes(release).filter((route) => isOnRecord(release, route)),
    routes: hasPodsForRoutes ? matchRoutesInForce(release) : [],
  };

  return {
    traffic,
    canarySize,
    sizes: {
      current: Math.max(canarySize, Math.min(current.size, sizeForLiveTraffic(release, traffic, current))),
      stable: Math.max(stableTarget(release, goal), sizeForLiveTraffic(release, traffic, stable)),
    },
    writes: canaryWeight === undefined ? [] : routers.write(routing, objects, { ...split, canaryWeight }),
    pending,
    waitingFor:
      pending?.waitingFor ?? shortfall(release, traffic, stable, { size: canarySize, weight: wanted }),
  };
}

const isHandingBack = (traffic: Traffic) => isOneVersion(traffic) && traffic.canary.weight > 0;

/** Ping-pong leaves its idle Service where it was. */
const uses = (traffic: Traffic, version: Version) =>
  touches(traffic.stable, version) ||
  (touches(traffic.canary, version) && !(traffic.routing.swapsSides && isCanaryIdle(traffic)));

/** Winds down the versions that nothing points at: superseded ones, and an aborted canary. */
function retireUnused(release: Release, lanes: Traffic[], stable: Version): Retirement {
  const { current, others, status, replicas } = release;
  const { scaleDownDelaySeconds, scaleDownDelayRevisionLimit, dynamicStableScale } = canaryOf(release);
  const isUsed = (version: Version) => lanes.some((lane) => uses(lane, version));

  // A canary that was replaced in mid-update is no way back, so it does not wait.
  const delayFor = ({ revision, scaleDownAt }: Version) =>
    dynamicStableScale || (revision > stable.revision && !scaleDownAt)
      ? 0
      : (scaleDownDelaySeconds ?? DEFAULT_DELAY_SECONDS);
  const unused = lanes.some(isHandingBack) ? [] : others.filter((version) => !isUsed(version));
  const superseded = retireAll(release, unused, { delayFor, limit: scaleDownDelayRevisionLimit });

  const delay = status.abort && !isUsed(current) && stable.proven >= replicas && abortDelay(release);
  const aborted = delay ? retire(release, current, delay) : { move: [] };
  return {
    move: [...superseded.move, ...aborted.move],
    wakeAt: earliest(superseded.wakeAt, aborted.wakeAt),
  };
}

function shortfall(
  release: Release,
  traffic: Traffic,
  stable: Version,
  canary: { size: number; weight: number },
) {
  const { current, status } = release;
  const { maxWeight } = traffic.routing;
  const hasCanary = canary.size > 0 && !status.abort;
  const isDraining = hasCanary && !isOn(traffic.canary, current);
  const weight = hasCanary && !isDraining ? canary.weight : 0;

  const canaryPods = hasCanary ? missingPods(current, enoughOf(release, canary.size), 'canary') : undefined;
  const isInPlace = traffic.canary.weight === weight && traffic.stable.weight === maxWeight - weight;
  if (canaryPods || (isInPlace && !isDraining)) return canaryPods;
  return (
    missingPods(stable, stableNeeds(release, traffic, maxWeight - weight), 'stable') ??
    `the canary's pods to be selected, with a weight of ${canary.weight}`
  );
}
