import type { RolloutStatus } from '../../../shared/api/argo/rollout.ts';
import { type Plan, type Write, writeId } from '../../../shared/plan/controller.ts';
import type { Facts } from '../../../shared/traffic/settling.ts';
import type { Verification } from '../../../shared/traffic/verification.ts';
import type { Update } from '../update.ts';
import type { Version } from '../version.ts';

interface Findings {
  /** What proxies must learn before we rely on it. */
  facts?: Facts;
  /** Set until the promoted version has all its traffic through the stable side. */
  isHandingOver?: boolean;
  /** Set once the old routes are gone, and the spec's terms may take over. */
  isRewired?: boolean;
  /** Why a Service or subset that should carry traffic has no pods, if it is the user's to mend. */
  noPodsSelected?: string;
  /** What the current step still lacks. Absent when pods and traffic are where it wants them. */
  waitingFor?: string;
  calls?: Plan<Verification>['calls'];
  wakeAt?: Date;
  /** What the Services and routers were seen to say, for the status. */
  seen?: Pick<RolloutStatus, 'canary' | 'blueGreen' | 'alb' | 'albs'>;
}

/** A strategy's answer to: given where the status says we are, which moves are safe and wanted? */
export interface Proposal extends Findings {
  /** Of selectors and weights. Each list is in order of precedence, and so are the three. */
  routing: Write[][];
  growth: Write[][];
  cuts: Write[][];
}

/** What pods and traffic must do next. */
export interface Course extends Findings {
  /** One move of traffic or capacity. Empty when all is in place, or when nothing is safe yet. */
  move: Write[];
  /** Whether the next move waits only for proxies to catch up. */
  isSettling?: boolean;
}

export const hasMoveToMake = ({ move, isSettling }: Course): boolean =>
  move.length > 0 || Boolean(isSettling);

type Refusals = Pick<Update, 'results'>;

export const isRefused = ({ results }: Refusals, move: Write[]): boolean =>
  move.some((write) => results.refusals.has(writeId(write)));

/**
 * The first move, in order of precedence, that has anything to write. Each is safe by itself, so one that the
 * server has refused lets the others go ahead of it.
 */
export function firstMove(update: Refusals, moves: Write[][]): Write[] {
  const pending = moves.filter((move) => move.length > 0);
  return pending.find((move) => !isRefused(update, move)) ?? pending[0] ?? [];
}

/** Words for a version that has fewer than `needed` pods available. */
export function missingPods(version: Version, needed: number, role: string): string | undefined {
  if (version.proven >= needed) return undefined;
  const missing = needed - version.available;
  if (missing <= 0) return `the status of ReplicaSet ${version.name} to catch up`;
  return `${missing} more ${role} pod${missing === 1 ? '' : 's'} to become available`;
}
