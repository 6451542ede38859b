import { argoKinds } from '../../shared/api/argo/kinds.ts';
import type { Rollout, RolloutStatus } from '../../shared/api/argo/rollout.ts';
import type { Hold } from '../../shared/api/towpath/history.ts';
import type { Rules } from '../../shared/delivery/hold.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import type { KubeEvent, Results } from '../../shared/plan/controller.ts';
import { eventAbout } from '../../shared/plan/writes.ts';
import type { Settling } from '../../shared/traffic/settling.ts';
import type { Answer } from './calls.ts';
import type { Observed } from './snapshot.ts';
import { oldestFirst, type Version } from './version.ts';

/** Why the spec cannot be acted on for now. It stops progress, and never a retreat or a change of size. */
export type Obstacle =
  | { kind: 'invalid'; problem: string }
  /** The template's ReplicaSet was refused, or the request got no answer. */
  | { kind: 'refused'; name: string; refusal: string }
  /** Another request failed, which may pass by itself. */
  | { kind: 'trouble'; problem: string }
  /** The routes of the terms in force are being taken down, to make way for those of this Rollout. */
  | { kind: 'rewiring'; to: Rollout }
  /** A new template is about to start. */
  | { kind: 'starting' };

/** A Rollout and the versions that it runs: everything that a decision may depend on. */
export interface Update extends Observed {
  now: Date;
  results: Results<Answer>;
  settling: Settling;
  rules: Rules;
  /** While there is one, `rollout` has the terms in force, and `current` is the last version that started. */
  obstacle?: Obstacle;
  /** Whether the abort in the status was sent after the template, which has yet to start. */
  isAbortedAhead?: boolean;
  /** The stored status, plus the decisions made so far in this pass. */
  status: RolloutStatus;
  replicas: number;
  /** Newest revision first. */
  versions: Version[];
  /** Runs the template. */
  current: Version;
  /** Last promoted. The same object as `current` between updates; absent before the first deploy. */
  stable?: Version;
  /** Neither of those. */
  others: Version[];
  /** Why it may not take the step that the status is at. */
  hold?: Hold;
}

export const replicasOf = ({ spec }: Rollout): number => spec.replicas ?? 1;

export const isPromoted = ({ current, stable }: Update): boolean => current === stable;

/** Stopped so firmly that a promote gains the update nothing. */
export const isFrozen = (update: Update): boolean => Boolean(update.obstacle ?? update.hold);

/** Stopped from outside, by `spec.paused`, a Hold or an obstacle. */
export const isSuspended = (update: Update): boolean =>
  Boolean(update.rollout.spec.paused) || isFrozen(update);

export const isRewiring = ({ obstacle }: Update): boolean => obstacle?.kind === 'rewiring';

/** Whether a Service, a router's object or an Experiment could not be read, so that traffic may be anywhere. */
export const isBlind = ({ unread }: Update): boolean => unread.some(({ hidesTraffic }) => hidesTraffic);

export const isPaused = (update: Update): boolean =>
  isSuspended(update) || Boolean(update.status.pauseConditions?.length);

export const pausedFor = ({ status }: Update, reason: string) =>
  status.pauseConditions?.find((pause) => pause.reason === reason);

/** Clients resume by clearing the pause conditions, which leaves `controllerPause` behind. */
export const wasResumed = ({ status }: Update): boolean =>
  Boolean(status.controllerPause) && !status.pauseConditions?.length;

/** A halted update moves nothing forward. An abort and a change of replica count still go through. */
export function isHalted(update: Update): boolean {
  if (isPromoted(update) || update.status.abort) return false;
  return isSuspended(update) || Boolean(pausedFor(update, 'InconclusiveAnalysisRun'));
}

export function isInRollbackWindow({ rollout, versions, current, stable }: Update): boolean {
  if (!stable) return false;
  const byAge = versions.toSorted(oldestFirst);
  const distance = byAge.indexOf(stable) - byAge.indexOf(current);
  return distance > 0 && distance <= (rollout.spec.rollbackWindow?.revisions ?? 0);
}

/** Whether the update goes straight to its end, past steps, pauses and analysis. */
export const isFastTracked = (update: Update): boolean =>
  !update.status.abort && Boolean(update.status.promoteFull || isInRollbackWindow(update));

export const versionWithHash = ({ versions }: Update, hash?: string): Version | undefined =>
  versions.find((version) => version.hash === hash);

/** The Rollout as the owner of what routers and pointers write. */
export const ownerOf = ({ rollout }: { rollout: Rollout }) => ({ kind: argoKinds.rollout, object: rollout });

export const normal = (rollout: KubeObject, reason: string, message: string): KubeEvent =>
  eventAbout(argoKinds.rollout, rollout, { reason, message });

export const warning = (rollout: KubeObject, reason: string, message: string): KubeEvent =>
  eventAbout(argoKinds.rollout, rollout, { type: 'Warning', reason, message });
