import { earliest } from '../../../shared/runtime/time.ts';
import { routers } from '../../../shared/traffic/routers.ts';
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
  const { current, objects, status } = release;
  const traffic = liveTraffic(release);
  const { routing } = traffic;

  const wanted = wantedWeight(release, traffic, stable);
  const canarySize = isPromoted(release) ? 0 : canaryTarget(release, wanted);
  const isServing = !status.abort && canarySize > 0 && current.available > 0 && isOn(traffic.canary, current);
  const goal = isServing ? wanted : 0;

  const targets = new Map<Version, number>();
  targets.set(
    current,
    Math.max(canarySize, Math.min(current.size, sizeForLiveTraffic(release, traffic, current))),
  );
  targets.set(stable, Math.max(stableTarget(release, goal), sizeForLiveTraffic(release, traffic, stable)));

  // The stable Service has just moved to the promoted pods, and its target group has to learn of them.
  const isHandingBack = routing.config.alb && isOneVersion(traffic) && traffic.canary.weight > 0;
  const targetGroup = isHandingBack ? checkTargets(release, routing.stableService, stable.hash) : {};
  const canaryWeight = targetGroup.pending ? undefined : nextWeight(release, traffic, goal);
  const hasPodsForRoutes = isServing && (current.proven > 0 || traffic.canary.hasMatchRoutes);
  const experiments = experimentRoutes(release);
  const split = {
    experiments: experiments.filter((route) => isOnRecord(release, route)),
    routes: hasPodsForRoutes ? matchRoutesInForce(release) : [],
  };

  // Until the load balancer has the weights, it may still be using earlier ones: nothing may be taken away.
  const { seen, pending: unverified } = observeWeights(release, traffic, experiments);
  const retirement = unverified ? { move: [] } : retireUnused(release, traffic, stable);
  const pending = targetGroup.pending ?? unverified;

  return {
    move: firstMove(release, [
      pointStableSide(release, traffic, stable),
      unverified && traffic.canary.pointers[0]?.hash
        ? []
        : pointCanarySide(release, traffic, stable, canarySize),
      canaryWeight === undefined ? [] : routers.write(routing, objects, { ...split, canaryWeight }),
      reprieve(release),
      [...targets].flatMap(([version, size]) => grow(release, version, size)),
      unverified ? [] : [...targets].flatMap(([version, size]) => shrink(release, version, size)),
      retirement.move,
    ]),
    waitingFor:
      targetGroup.pending?.waitingFor ??
      shortfall(release, traffic, stable, { size: canarySize, weight: wanted }) ??
      pending?.waitingFor,
    calls: pending?.calls,
    wakeAt: earliest(retirement.wakeAt, pending?.wakeAt),
    seen,
  };
}

/** Winds down the versions that nothing points at: superseded ones, and an aborted canary. */
function retireUnused(release: Release, traffic: Traffic, stable: Version): Retirement {
  const { current, others, status, replicas } = release;
  const { scaleDownDelaySeconds, scaleDownDelayRevisionLimit, dynamicStableScale, pingPong } =
    canaryOf(release);
  // Ping-pong leaves its idle Service where it was.
  const isCanaryInUse = !pingPong || !isCanaryIdle(traffic);
  const isUsed = (version: Version) =>
    touches(traffic.stable, version) || (isCanaryInUse && touches(traffic.canary, version));
  const isHandingBack = isOneVersion(traffic) && traffic.canary.weight > 0;

  // A canary that was replaced in mid-update is no way back, so it does not wait.
  const delayFor = ({ revision, scaleDownAt }: Version) =>
    dynamicStableScale || (revision > stable.revision && !scaleDownAt)
      ? 0
      : (scaleDownDelaySeconds ?? DEFAULT_DELAY_SECONDS);
  const unused = isHandingBack ? [] : others.filter((version) => !isUsed(version));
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
