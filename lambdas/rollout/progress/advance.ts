import { judgeExperiment } from '../analysis/experiment-step.ts';
import { judgeRuns } from '../analysis/verdicts.ts';
import { frozenBy, isPromoted, type Release, withStatus } from '../release.ts';
import { deadlineAbort } from '../status/deadline.ts';
import type { Course } from '../strategies/course.ts';
import { steer } from '../strategies/steer.ts';
import { advanceBlueGreen } from './blue-green.ts';
import { advanceCanary } from './canary.ts';
import { abort, obeyCommands } from './commands.ts';
import type { Transition, Wait } from './transition.ts';

export interface Progress {
  /** With every transition applied. */
  release: Release;
  transitions: Transition[];
  /** What pods and traffic should do from there. */
  course: Course;
  wait: Wait;
}

/** Makes every transition that the facts allow, so that they cost one status write between them. */
export function advance(from: Release): Progress {
  const transitions: Transition[] = [];
  let release = from;
  for (;;) {
    const course = steer(release);
    const next =
      obeyCommands(release) ??
      judgeRuns(release, course) ??
      judgeExperiment(release, course) ??
      moveOn(release, course);
    if (!('changes' in next)) return { release, transitions, course, wait: next };
    transitions.push(next);
    release = withStatus(release, { ...release.status, ...next.changes });
  }
}

function moveOn(release: Release, course: Course): Transition | Wait {
  const { rollout, status } = release;
  if (isPromoted(release) || release.obstacle) return { waitingFor: course.waitingFor };
  if (status.abort) return { waitingFor: course.waitingFor ?? 'a retry or a new template' };
  if (frozenBy(release)) return { waitingFor: 'a RolloutBlock to be deleted or overridden' };
  if (rollout.spec.paused) return { waitingFor: 'spec.paused to be cleared' };
  if (status.pauseConditions?.some(({ reason }) => reason.startsWith('Inconclusive'))) {
    return { waitingFor: 'a promote or an abort, since a verdict was inconclusive' };
  }

  const next = rollout.spec.strategy?.blueGreen
    ? advanceBlueGreen(release, course)
    : advanceCanary(release, course);
  const overdue = 'changes' in next ? undefined : deadlineAbort(release, course);
  return overdue ? abort(release, overdue) : next;
}
