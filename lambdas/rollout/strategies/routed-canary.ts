import { earliest } from '../../../shared/plan/time.ts';
import { lanesOf } from '../../../shared/traffic/lanes.ts';
import { hasRouter } from '../../../shared/traffic/routers.ts';
import { settledCount } from '../../../shared/traffic/settling.ts';
import { isBlind, isPromoted, type Update, versionWithHash } from '../update.ts';
import type { Version } from '../version.ts';
import type { Proposal } from './course.ts';
import { grow, shrink } from './resize.ts';
import { DEFAULT_DELAY_SECONDS, reprieve, retire, retireAll, type Retirement, together } from './retire.ts';
import { experimentTraffic } from './routed/experiments.ts';
import { awaitsReadinessGates, fillEmptySide, pointCanarySide, pointStableSide } from './routed/pointers.ts';
import { abortDelay } from './routed/sizes.ts';
import { type NextSplit, steerSplit } from './routed/split.ts';
import {
  isOn,
  isOneVersion,
  liveTraffic,
  podFacts,
  touches,
  type Traffic,
  weightsFact,
} from './routed/traffic.ts';
import { observeWeights } from './routed/weights-status.ts';
import { couldSelect, noPodsSelected, selectorsFact } from './services.ts';
import { canaryOf } from './steps.ts';

/**
 * A router splits the traffic, and pods follow. Three rules keep every route served: weight goes only to pods
 * that proxies know of, a version shrinks only once proxies have followed its routes, and a pointer moves only to pods.
 */
export function routedCanary(update: Update, stable: Version): Proposal {
  const { current, status, settling } = update;
  const live = lanesOf(update.rollout, status).map((routing) => liveTraffic(update, routing));
  const experiments = experimentTraffic(update);
  const splits = live
    .filter(({ routing }) => hasRouter(routing.config))
    .map((traffic) => steerSplit(update, traffic, { stable, experiments }));
  const [first] = splits;
  if (!first) throw new Error('A routed canary needs a router');
  const most = (count: (split: NextSplit) => number) => Math.max(...splits.map(count));

  const { additional, facts } = experiments.outcome(splits.every(({ writes }) => writes?.length === 0));
  const reported = { ...first.traffic, experimentWeight: most(({ traffic }) => traffic.experimentWeight) };
  const { seen, pending: unverified } = observeWeights(update, reported, additional);

  const weights = weightsFact(live);
  const selectors = selectorsFact(
    live.flatMap(({ stable, canary }) => [...stable.pointers, ...canary.pointers]),
  );
  const isFollowed = !unverified && settledCount(settling, weights) > 0;
  const mayCut = isFollowed && settledCount(settling, selectors) > 0;
  const lanes = live.map((traffic) => ({ traffic, stable, isFollowed }));

  const targets = new Map<Version, number>([
    [
      current,
      lanes.some((lane) => awaitsReadinessGates(update, lane)) ? 0 : most(({ sizes }) => sizes.current),
    ],
    [stable, most(({ sizes }) => sizes.stable)],
  ]);
  // A Service that is not pinned yet also picks the superseded pods, so they stay until the others have grown.
  const isGrowing = [...targets].some(([version, size]) => version.size < size);
  const retirement = unverified || isGrowing ? together() : retireUnused(update, live, stable);
  const cuts = [[...targets].flatMap(([version, size]) => shrink(update, version, size)), retirement.cut];

  const weightMoves = splits.map(({ writes = [] }) => writes);
  const retreat = status.abort ? weightMoves : [];
  const pending = first.pending ?? experiments.pending ?? unverified;
  return {
    routing: isBlind(update)
      ? retreat
      : [
          ...lanes.map((lane) => pointStableSide(update, lane)),
          ...lanes.map((lane) =>
            pointCanarySide(
              update,
              lane,
              most(({ canarySize }) => canarySize),
            ),
          ),
          ...weightMoves,
          ...lanes.map((lane) => fillEmptySide(update, lane)),
        ],
    growth: [reprieve(update), [...targets].flatMap(([version, size]) => grow(update, version, size))],
    cuts: [...(mayCut ? cuts : []), retirement.schedule],
    facts: {
      [weights]: 1,
      [selectors]: 1,
      ...Object.fromEntries(live.flatMap((traffic) => Object.entries(podFacts(update, traffic)))),
      ...facts,
    },
    isHandingOver:
      isPromoted(update) && live.some((each) => each.canary.weight > 0 || !isOn(each.stable, stable)),
    noPodsSelected: live.flatMap((traffic) => passedOver(update, traffic, stable))[0],
    waitingFor: splits.find(({ waitingFor }) => waitingFor)?.waitingFor ?? pending?.waitingFor,
    calls: pending?.calls,
    wakeAt: earliest(retirement.wakeAt, pending?.wakeAt),
    seen,
  };
}

/** The pointers that have weight and miss their version's pods, or that cannot take the version that is next. */
function passedOver(update: Update, traffic: Traffic, stable: Version): string[] {
  const isUpdating = !isPromoted(update) && !update.status.abort;
  const sides = [
    { side: traffic.stable, next: stable },
    { side: traffic.canary, next: isUpdating ? update.current : undefined },
  ];
  return sides.flatMap(({ side, next }) =>
    side.pointers.flatMap((pointer) => {
      const missed = next && !couldSelect(update, pointer, next) ? next : undefined;
      const served = side.weight > 0 ? versionWithHash(update, pointer.hash) : undefined;
      return noPodsSelected(update, pointer, served) ?? noPodsSelected(update, pointer, missed) ?? [];
    }),
  );
}

const isHandingBack = (traffic: Traffic) => isOneVersion(traffic) && traffic.canary.weight > 0;

/** Winds down the versions that nothing points at: superseded ones, and an aborted canary. */
function retireUnused(update: Update, lanes: Traffic[], stable: Version): Retirement {
  const { current, others, status, replicas } = update;
  const { scaleDownDelaySeconds, scaleDownDelayRevisionLimit, dynamicStableScale } = canaryOf(update);
  const isUsed = (version: Version) =>
    lanes.some((lane) => touches(lane.stable, version) || touches(lane.canary, version));

  // A canary that was replaced in mid-update is no way back, so it does not wait.
  const delayFor = ({ revision, scaleDownAt }: Version) =>
    dynamicStableScale || (revision > stable.revision && !scaleDownAt)
      ? 0
      : (scaleDownDelaySeconds ?? DEFAULT_DELAY_SECONDS);
  const unused = lanes.some(isHandingBack) ? [] : others.filter((version) => !isUsed(version));
  const superseded = retireAll(update, unused, { delayFor, limit: scaleDownDelayRevisionLimit });

  const delay = status.abort && !isUsed(current) && stable.proven >= replicas && abortDelay(update);
  return delay ? together(superseded, retire(update, current, delay)) : superseded;
}
