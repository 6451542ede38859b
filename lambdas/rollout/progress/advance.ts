import { isInconclusivePause } from '../../../shared/api/argo/names.ts';
import { waitFor } from '../../../shared/delivery/hold.ts';
import { judgeExperiment } from '../analysis/experiment-step.ts';
import { judgeRuns } from '../analysis/verdicts.ts';
import { withStatus } from '../permission.ts';
import { deadlineAbort } from '../status/deadline.ts';
import type { Course } from '../strategies/course.ts';
import { steer } from '../strategies/steer.ts';
import { isPromoted, type Update } from '../update.ts';
import { advanceBlueGreen } from './blue-green.ts';
import { advanceCanary } from './canary.ts';
import { abort, obeyCommands } from './commands.ts';
import type { Decision, Wait } from './decision.ts';

export interface Advancement {
  /** With every decision applied. */
  update: Update;
  decisions: Decision[];
  /** What pods and traffic should do from there. */
  course: Course;
  wait: Wait;
}

/** Makes every decision that the facts allow, so that they cost one status write between them. */
export function advance(from: Update): Advancement {
  const decisions: Decision[] = [];
  let update = from;
  for (;;) {
    const course = steer(update);
    const next =
      obeyCommands(update) ??
      judgeRuns(update, course) ??
      judgeExperiment(update, course) ??
      moveOn(update, course);
    if (!('changes' in next)) return { update, decisions, course, wait: next };
    decisions.push(next);
    update = withStatus(update, { ...update.status, ...next.changes });
  }
}

function moveOn(update: Update, course: Course): Decision | Wait {
  const { rollout, status } = update;
  if (isPromoted(update) || update.obstacle) return { waitingFor: course.waitingFor };
  if (status.abort) return { waitingFor: course.waitingFor ?? 'a retry or a new template' };
  if (update.hold) return { waitingFor: waitFor(update.hold) };
  if (rollout.spec.paused) return { waitingFor: 'spec.paused to be cleared' };
  if (status.pauseConditions?.some(isInconclusivePause)) {
    return { waitingFor: 'a promote or an abort, since a verdict was inconclusive' };
  }

  const next = rollout.spec.strategy?.blueGreen
    ? advanceBlueGreen(update, course)
    : advanceCanary(update, course);
  const overdue = 'changes' in next ? undefined : deadlineAbort(update, course);
  return overdue ? abort(update, overdue) : next;
}
