import type { Write } from '../../../shared/plan/controller.ts';
import type { Pointer } from '../../../shared/traffic/pointer.ts';
import { settledCount } from '../../../shared/traffic/settling.ts';
import { isHalted, type Update, versionWithHash } from '../update.ts';
import { total, type Version } from '../version.ts';
import { closestCounts, type Counts, type PodLimits, limitsFor } from './arithmetic.ts';
import { missingPods, type Proposal } from './course.ts';
import { resize } from './resize.ts';
import { couldSelect, noPodsSelected, pointerNamed, selectorsFact } from './services.ts';
import { canaryOf, enoughOf, stepWeight } from './steps.ts';

type Targets = (version: Version) => number;

/** With no router, traffic follows pod counts: versions trade pods within the surge and unavailability limits. */
export function basicCanary(update: Update, stable: Version): Proposal {
  const strategy = canaryOf(update);
  const { current } = update;
  const limits = limitsFor(strategy, update.replicas);
  const targets = isHalted(update) ? haltedTargets(update, stable) : stepTargets(update, stable);

  const pairs = servicePairs(update).map((names) => names.map((name) => pointerNamed(update, name)));
  // At a weight of 100 the stable version is emptied before it is superseded, so its Service must go ahead.
  const serving = targets(stable) === 0 && targets(current) > 0 ? current : stable;
  const previewed = targets(current) === 0 ? stable : current;
  // A stable version with no pod must not block its own repair: it gives way, and no step waits for it.
  const isStableDown = stable !== current && stable.available === 0 && targets(stable) > 0;
  const sizes = isStableDown ? withStableLast(update, targets, limits) : targets;

  const isSuperseded = (pointer?: Pointer) => update.others.some(({ hash }) => hash === pointer?.hash);
  const pointers = pairs.flat().filter((pointer) => pointer !== undefined);
  const floorsByPair = pairs.map((pair) => serviceFloors(update, limits, ...pair));
  const floors: Targets = (version) => Math.max(...floorsByPair.map((floor) => floor(version)));
  const [stablePointer] = pairs[0] ?? [];

  return {
    routing: pairs.flatMap(([stableSide, canarySide]) => [
      follow(update, stableSide, serving, versionWithHash(update, stableSide?.hash)),
      follow(update, canarySide, previewed),
      isSuperseded(canarySide) ? follow(update, canarySide, stable) : [],
    ]),
    growth: [growWithinSurge(update, [stable, current], sizes, limits)],
    cuts: [
      shrinkWithinAvailability(update, sizes, limits, floors),
      trimToSurge(update, stable, limits, targets(current)),
    ],
    facts: Object.fromEntries(pointers.map((pointer) => [selectorsFact([pointer]), 1])),
    noPodsSelected: noPodsSelected(update, stablePointer, versionWithHash(update, stablePointer?.hash)),
    waitingFor:
      missingPods(current, enoughOf(update, targets(current)), current === stable ? 'stable' : 'canary') ??
      (isStableDown ? undefined : unfinishedTrade(update, stable, targets)),
  };
}

/** The names of each stable Service and its canary. Ping and pong take turns, as they do under a router. */
function servicePairs(update: Update): (string | undefined)[][] {
  const { stableService, canaryService, pingPong } = canaryOf(update);
  const turns = [pingPong?.pongService, pingPong?.pingService];
  return [
    [stableService, canaryService],
    update.status.canary?.stablePingPong === 'ping' ? turns.toReversed() : turns,
  ];
}

const countsFor = (update: Update, replicas: number): Counts =>
  closestCounts(replicas, stepWeight(update), limitsFor(canaryOf(update), replicas));

function stepTargets(update: Update, stable: Version): Targets {
  const counts = countsFor(update, update.replicas);
  return (version) => (version === update.current ? counts.canary : version === stable ? counts.stable : 0);
}

/** Sizes stay put unless the replica count changes. Even then, the canary gains no share it had not reached. */
function haltedTargets(update: Update, stable: Version): Targets {
  const { current, others, replicas } = update;
  const isCurrentSize = (version: Version) => version.sizedFor === replicas;
  const counts = countsFor(update, replicas);

  const hadArrived =
    current.size > 0 && current.size >= countsFor(update, current.sizedFor ?? replicas).canary;
  const rescaled = hadArrived ? counts.canary : Math.min(current.size, counts.canary);
  const canary = isCurrentSize(current) ? current.size : rescaled;

  const held = (version: Version) => (isCurrentSize(version) ? version.size : 0);
  const rest = canary === counts.canary ? counts.stable : replicas - canary;
  const stableSize = Math.max(held(stable), rest - total(others, held), 0);

  // Another strategy may have left more pods than this one has room for, and here each of them takes traffic.
  const sizes = new Map([[stable, stableSize]]);
  let room = replicas + limitsFor(canaryOf(update), replicas).surge - stableSize;
  for (const version of [current, ...others]) {
    const size = Math.min(version === current ? canary : held(version), Math.max(room, 0));
    sizes.set(version, size);
    room -= size;
  }
  return (version) => sizes.get(version) ?? 0;
}

/** Gives the stable version only the room that the others leave. */
function withStableLast(
  { current, stable, others, replicas }: Update,
  targets: Targets,
  { surge }: PodLimits,
): Targets {
  const room = Math.max(replicas + surge - targets(current) - total(others, ({ size }) => size), 0);
  return (version) => (version === stable ? Math.min(targets(version), room) : targets(version));
}

/** Moves a Service to `version` once that has a pod, and as many as the version that it takes over from. */
function follow(update: Update, pointer: Pointer | undefined, version: Version, from?: Version): Write[] {
  if (!pointer) return [];
  // An unpinned Service also selects pods that are not ours, such as a Deployment's during a migration.
  const needed = pointer.hash === undefined ? version.size : Math.min(from?.available ?? 0, version.size);
  const canCarry =
    update.replicas === 0 || (version.proven >= Math.max(needed, 1) && couldSelect(update, pointer, version));
  return pointer.hash === version.hash || canCarry ? pointer.pointAt(version.hash) : [];
}

/**
 * The pods that a version keeps for the Services. One that a Service selects keeps its last pod. Until proxies have
 * followed a move, any other may be the one that they still send to: it keeps a pod, or all if the move was stable's.
 * The stable version does so even if none is ready, since one may come back in that time.
 */
function serviceFloors(update: Update, { surge }: PodLimits, stable?: Pointer, canary?: Pointer): Targets {
  const { replicas, settling } = update;
  const isNews = (pointer?: Pointer) => pointer?.hash && !settledCount(settling, selectorsFact([pointer]));
  const hasRoomForTwo = replicas + surge > 1 && replicas > 0;
  return ({ hash, size, available }) => {
    if (isNews(stable) && hash !== stable?.hash && (available > 0 || hash === update.stable?.hash))
      return size;
    const isSelected = hash === stable?.hash || (available > 0 && (hash === canary?.hash || isNews(canary)));
    return isSelected && hasRoomForTwo ? 1 : 0;
  };
}

function growWithinSurge(update: Update, order: Version[], targets: Targets, { surge }: PodLimits): Write[] {
  const { replicas, versions } = update;
  // One that grew and then shrank may have more pods than either its spec or its status shows.
  const isCounted = versions.every(({ settled }) => settled);
  let room = isCounted ? replicas + surge - total(versions, ({ occupied, spare }) => occupied - spare) : 0;
  return [...new Set(order)].flatMap((version) => {
    const target = targets(version);
    if (version.size > target) return [];
    const added = Math.min(target - version.size, Math.max(room, 0));
    room -= added;
    return resize(update, version, version.size + added, target);
  });
}

/**
 * Shrinks one version, superseded ones first. A ReplicaSet drops its unavailable pods first, so any size that
 * keeps the total at the minimum is safe, however unhealthy that version is.
 */
function shrinkWithinAvailability(update: Update, targets: Targets, limits: PodLimits, floors: Targets) {
  const { versions, others, current, stable, replicas } = update;
  const minimum = replicas - limits.unavailable;
  const proven = total(versions, (version) => version.proven);

  const lowest = (version: Version) => {
    const needed = minimum - (proven - version.proven);
    const isLeaving = version !== stable && targets(version) === 0 && version.settled;
    return Math.max(
      targets(version),
      isLeaving ? Math.min(needed, version.available) : needed,
      floors(version),
    );
  };
  const order = [...others, current, ...versions.filter((version) => version === stable)];
  const next = order.find((version) => lowest(version) < version.size);
  return next ? resize(update, next, lowest(next), targets(next)) : [];
}

/** After a cut in the replica count, the canary gives back pods that are beyond the surge and serve nothing. */
function trimToSurge(update: Update, stable: Version, { surge }: PodLimits, target: number): Write[] {
  const { current, versions, replicas } = update;
  if (current === stable || !versions.every(({ settled }) => settled)) return [];
  const excess = total(versions, ({ size }) => size) - replicas - surge;
  const size = Math.max(current.size - excess, current.available, 1);
  return size < current.size ? resize(update, current, size, target) : [];
}

function unfinishedTrade(update: Update, stable: Version, targets: Targets): string | undefined {
  const { current, others } = update;
  const misfit = [current, stable].find((version) => version.size !== targets(version));
  const lingering = others.find((version) => version.available > 0);
  return (
    (misfit && `enough available pods to scale ${misfit.name} to ${targets(misfit)}`) ??
    (lingering && `enough available pods to empty ${lingering.name}`)
  );
}
