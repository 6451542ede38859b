import { lanesOf } from '../../../shared/api/argo/rollout-references.ts';
import { earliest } from '../../../shared/runtime/time.ts';
import { hasRouter } from '../../../shared/traffic/routers.ts';
import { settledCount } from '../../../shared/traffic/settling.ts';
import { isBlind, isPromoted, type Release, versionWithHash } from '../release.ts';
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
export function routedCanary(release: Release, stable: Version): Proposal {
  const { current, status, settling } = release;
  const live = lanesOf(release.rollout, status).map((routing) => liveTraffic(release, routing));
  const experiments = experimentTraffic(release);
  const splits = live
    .filter(({ routing }) => hasRouter(routing.config))
    .map((traffic) => steerSplit(release, traffic, { stable, experiments }));
  const [first] = splits;
  if (!first) throw new Error('A routed canary needs a router');
  const most = (count: (split: NextSplit) => number) => Math.max(...splits.map(count));

  const { additional, facts } = experiments.outcome(splits.every(({ writes }) => writes?.length === 0));
  const reported = { ...first.traffic, experimentWeight: most(({ traffic }) => traffic.experimentWeight) };
  const { seen, pending: unverified } = observeWeights(release, reported, additional);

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
      lanes.some((lane) => awaitsReadinessGates(release, lane)) ? 0 : most(({ sizes }) => sizes.current),
    ],
    [stable, most(({ sizes }) => sizes.stable)],
  ]);
  // A Service that is not pinned yet also picks the superseded pods, so they stay until the others have grown.
  const isGrowing = [...targets].some(([version, size]) => version.size < size);
  const retirement = unverified || isGrowing ? together() : retireUnused(release, live, stable);
  const cuts = [[...targets].flatMap(([version, size]) => shrink(release, version, size)), retirement.cut];

  const weightMoves = splits.map(({ writes = [] }) => writes);
  const retreat = status.abort ? weightMoves : [];
  const pending = first.pending ?? experiments.pending ?? unverified;
  return {
    routing: isBlind(release)
      ? retreat
      : [
          ...lanes.map((lane) => pointStableSide(release, lane)),
          ...lanes.map((lane) =>
            pointCanarySide(
              release,
              lane,
              most(({ canarySize }) => canarySize),
            ),
          ),
          ...weightMoves,
          ...lanes.map((lane) => fillEmptySide(release, lane)),
        ],
    growth: [reprieve(release), [...targets].flatMap(([version, size]) => grow(release, version, size))],
    cuts: [...(mayCut ? cuts : []), retirement.schedule],
    facts: {
      [weights]: 1,
      [selectors]: 1,
      ...Object.fromEntries(live.flatMap((traffic) => Object.entries(podFacts(release, traffic)))),
      ...facts,
    },
    isHandingOver:
      isPromoted(release) && live.some((each) => each.canary.weight > 0 || !isOn(each.stable, stable)),
    noPodsSelected: live.flatMap((traffic) => passedOver(release, traffic, stable))[0],
    waitingFor: splits.find(({ waitingFor }) => waitingFor)?.waitingFor ?? pending?.waitingFor,
    calls: pending?.calls,
    wakeAt: earliest(retirement.wakeAt, pending?.wakeAt),
    seen,
  };
}

/** The pointers that have weight and miss their version's pods, or that cannot take the version that is next. */
function passedOver(release: Release, traffic: Traffic, stable: Version): string[] {
  const isUpdating = !isPromoted(release) && !release.status.abort;
  const sides = [
    { side: traffic.stable, next: stable },
    { side: traffic.canary, next: isUpdating ? release.current : undefined },
  ];
  return sides.flatMap(({ side, next }) =>
    side.pointers.flatMap((pointer) => {
      const missed = next && !couldSelect(release, pointer, next) ? next : undefined;
      const served = side.weight > 0 ? versionWithHash(release, pointer.hash) : undefined;
      return noPodsSelected(release, pointer, served) ?? noPodsSelected(release, pointer, missed) ?? [];
    }),
  );
}

const isHandingBack = (traffic: Traffic) => isOneVersion(traffic) && traffic.canary.weight > 0;

/** Winds down the versions that nothing points at: superseded ones, and an aborted canary. */
function retireUnused(release: Release, lanes: Traffic[], stable: Version): Retirement {
  const { current, others, status, replicas } = release;
  const { scaleDownDelaySeconds, scaleDownDelayRevisionLimit, dynamicStableScale } = canaryOf(release);
  const isUsed = (version: Version) =>
    lanes.some((lane) => touches(lane.stable, version) || touches(lane.canary, version));

  // A canary that was replaced in mid-update is no way back, so it does not wait.
  const delayFor = ({ revision, scaleDownAt }: Version) =>
    dynamicStableScale || (revision > stable.revision && !scaleDownAt)
      ? 0
      : (scaleDownDelaySeconds ?? DEFAULT_DELAY_SECONDS);
  const unused = lanes.some(isHandingBack) ? [] : others.filter((version) => !isUsed(version));
  const superseded = retireAll(release, unused, { delayFor, limit: scaleDownDelayRevisionLimit });

  const delay = status.abort && !isUsed(current) && stable.proven >= replicas && abortDelay(release);
  return delay ? together(superseded, retire(release, current, delay)) : superseded;
}
