import type { Target } from '../apis/api.ts';
import { identityOf, OUTCOMES, standingOf } from './describe.ts';
import { type DirectOptions, DirectRun } from './direct.ts';
import { EXIT, type ExitCode } from './exit.ts';
import { find, reread, titleOf } from './find.ts';
import { withDependents } from './planner.ts';
import { onChange, poll } from './poll.ts';
import { type Session, viewOf } from './session.ts';

interface ReconcileOptions extends DirectOptions {
  wait?: boolean;
  timeout?: number;
}

export async function reconcile(
  session: Session,
  words: string[],
  options: ReconcileOptions,
): Promise<ExitCode> {
  const { screen } = session;
  const { wait, timeout, output } = options;
  if (timeout && !wait) throw new Error('--timeout goes with --wait.');
  const target = await find(session, words);
  const run = await DirectRun.for(session, target, options);

  const tell = onChange((text) => {
    const { line, ...json } = JSON.parse(text) as { line: string };
    if (output) screen.json(json, { compact: true });
    else screen.progress(session.now(), line);
  });
  const look = async () => {
    const { plan } = await round(session, run, target);
    const { object } = await reread(session, target);
    const { summary } = await target.subject.inspect(object, viewOf(session));
    const { state, phase, message } = summary;
    const waitingFor = plan?.waitingFor;
    const line = `${titleOf(target)} is ${standingOf(summary)}${waitingFor ? `. Waiting for ${waitingFor}` : ''}`;
    tell(JSON.stringify({ line, ...identityOf(target), state, phase, message, waitingFor }));
    return { state, waitingFor, isInvalid: plan?.terminal !== undefined };
  };

  if (!wait) return (await look()).isInvalid ? EXIT.failed : EXIT.ok;
  return poll(session, { timeout }, async () => {
    const { state, waitingFor = titleOf(target) } = await look();
    // A release is reported as failed at once, and nobody else may be there to bring its traffic back.
    const isRetreating = state === 'failed' && (await isStillRetreating(session, target));
    return (isRetreating ? undefined : OUTCOMES[state]) ?? { waitingFor };
  });
}

/** The release, then the runs that it has started, then the release again, so that it acts on their verdicts. */
async function round(session: Session, run: DirectRun, target: Target) {
  const outcome = await run.reconcile(target);
  const [, ...dependents] = await withDependents(await reread(session, target), viewOf(session));
  for (const dependent of dependents.toReversed()) await run.reconcile(dependent);
  return dependents.length > 0 ? run.reconcile(target) : outcome;
}

async function isStillRetreating(session: Session, target: Target): Promise<boolean> {
  const { subject, object } = await reread(session, target);
  const view = viewOf(session);
  const { abort } = subject.commands;
  const isAborted = typeof abort !== 'string' && 'already' in (await abort(object, { verb: 'abort' }, view));
  return isAborted && 'waitingFor' in ((await subject.retreat?.(object, view, object)) ?? {});
}
