import type { Rollout } from '../../shared/api/argo/rollout.ts';
import { matchesSelector } from '../../shared/api/selector.ts';
import type { Rules } from '../../shared/delivery/hold.ts';
import type { Results, Write } from '../../shared/plan/controller.ts';
import { type Settling, type Sightings, withFacts } from '../../shared/traffic/settling.ts';
import type { Answer } from './calls.ts';
import { type Memory, memoryOf } from './memory.ts';
import { isAvailable, podsOf } from './pods.ts';
import { isRestartPending } from './restart.ts';
import type { Live, Observed } from './snapshot.ts';
import { type Course, isRefused } from './strategies/course.ts';
import { settleSeconds } from './strategies/steer.ts';
import { isBlind, type Obstacle, replicasOf, type Update } from './update.ts';
import { newestFirst, type Version, versionOf } from './version.ts';

/** What every plan starts from, whether or not the spec can be acted on. */
export interface Situation<Snapshot extends Live = Live> {
  live: Snapshot;
  /** Newest revision first. */
  versions: Version[];
  memory: Memory;
  now: Date;
  results: Results<Answer>;
  rules: Rules;
}

export function situationOf<Snapshot extends Live>(
  live: Snapshot,
  now: Date,
  results: Results<Answer>,
  rules: Rules,
) {
  const { rollout, replicaSets, pods, selector }: Live & Partial<Observed> = live;
  const isRestarting = pods && isRestartPending(rollout, rollout.status);
  const versions = replicaSets
    .map((replicaSet) => {
      const isListed =
        isRestarting && matchesSelector(selector ?? {}, replicaSet.spec.template.metadata?.labels);
      const available = podsOf(pods, replicaSet).filter((pod) => isAvailable(pod, replicaSet, now));
      return versionOf(replicaSet, isListed ? available.length : undefined);
    })
    .sort(newestFirst);
  return {
    live,
    versions,
    memory: memoryOf(live, versions),
    now,
    results,
    rules,
  } satisfies Situation<Snapshot>;
}

/** With no replicas there is no traffic to wait for. AWS cannot be asked about routes that are being taken down. */
export function settlingFor(
  { live, memory, now }: Situation,
  rollout: Rollout,
  obstacle?: Obstacle,
): Settling {
  const verifyTargetGroups = live.verifyTargetGroups && obstacle?.kind !== 'rewiring';
  const seconds = replicasOf(rollout) === 0 ? 0 : settleSeconds({ ...live, rollout, verifyTargetGroups });
  return { sightings: memory.sightings, seconds, now };
}

export const sightingsAfter = (update: Update, { facts = {} }: Course): Sightings =>
  withFacts(update.settling, isBlind(update) ? {} : facts);

/** The note goes ahead of a move, so that a route which changes and changes back is never taken to have held. */
export const notedFirst = (update: Update, note: Write[], moves: Write[]): Write[] =>
  isRefused(update, note) && moves.length > 0 ? moves : [...note, ...moves];
