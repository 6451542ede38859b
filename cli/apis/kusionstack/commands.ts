import { pendingOn } from '../../../lambdas/batch/run/commands.ts';
import { placeOf, summarizeRollout } from '../../../lambdas/batch/summary.ts';
import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kusionAnnotations } from '../../../shared/api/kusionstack/names.ts';
import type { Rollout } from '../../../shared/api/kusionstack/rollout.ts';
import { hasEnded, type Run } from '../../../shared/api/kusionstack/run.ts';
import type { CommandRequest } from '../../../shared/delivery/summary.ts';
import { patch } from '../../../shared/plan/writes.ts';
import type { Order, Retreat } from '../api.ts';

export const NO_UNDO =
  "its templates are the workloads' own. Put the old one back on each, and a run takes it out";
const NO_FULL = { refused: 'this API cannot skip every step. Promote one pause at a time' };

/** Commands go on the run itself, whose version then guards them against a run that has moved on. */
export function commandRun(run: Run, { verb, full }: CommandRequest, rollout?: Rollout): Order {
  if (full) return NO_FULL;
  const { phase, error } = run.status ?? {};
  if (phase === 'Canceling' || phase === 'Canceled')
    return verb === 'abort' ? { already: 'the run is canceled' } : { refused: 'the run is canceled' };
  if (hasEnded(run)) return { refused: 'the run has ended' };

  const pending = pendingOn(run) ?? (rollout && pendingOn(rollout));
  const send = (command: string, effect: string, caveat?: string): Order => {
    if (pending === command) return { already: `the command ${command} is on its way` };
    if (pending && command !== 'cancel') return { refused: `the command ${pending} is still on its way` };
    const changes = { metadata: { annotations: { [kusionAnnotations.command]: command } } };
    return { effect, caveat, writes: patch(kusionKinds.run, run, changes, { reason: effect }) };
  };
  const name = `run ${run.metadata.name}`;
  switch (verb) {
    case 'abort':
      return send(
        'cancel',
        `cancels ${name}, and removes its canary`,
        'Pods that are already updated stay so until you put the old template back',
      );
    case 'retry':
      return error
        ? send('retry', `tries ${placeOf(run)} of ${name} again`)
        : { refused: 'the run has no error' };
    case 'pause':
      return phase === 'Paused' && !pending
        ? { already: 'the run is paused' }
        : send('pause', `pauses ${name}`);
    default:
      if (phase === 'Paused') return send('continue', `ends the pause at ${placeOf(run)} of ${name}`);
      if (error)
        return {
          refused: `the run has stopped on an error. Use retry, or annotate it with ${kusionAnnotations.command}=skip`,
        };
      return verb === 'resume' && !pending
        ? { already: 'the run is not paused' }
        : { refused: 'the run is not paused' };
  }
}

/** With no run under way, there is only the trigger. */
export function commandIdle(rollout: Rollout, last: Run | undefined, { verb, full }: CommandRequest): Order {
  if (full) return NO_FULL;
  const { next, phase } = summarizeRollout(rollout, last ? [last] : []);
  if (verb === 'abort' && phase === 'Canceled') return { already: 'the run is canceled' };
  if (!next.some((request) => request.verb === verb)) return { refused: 'no run is under way' };
  const effect = 'starts a run';
  const changes = { metadata: { annotations: { [kusionAnnotations.trigger]: '' } } };
  return { effect, writes: patch(kusionKinds.rollout, rollout, changes, { reason: effect }) };
}

/** A run is Canceled only once its canary has no traffic and is gone. */
export function retreatOf(run: Run | undefined): Retreat {
  if (!run) return { overtaken: 'the run has been deleted' };
  const { phase, targetStatuses = [] } = run.status ?? {};
  if (phase === 'Succeeded') return { overtaken: 'the run has succeeded' };
  if (phase !== 'Canceled')
    return { waitingFor: phase === 'Canceling' ? 'the canary to be removed' : 'Towpath to act on the abort' };
  const updated = targetStatuses
    .filter(({ stableRevision, updatedRevision }) => stableRevision !== updatedRevision)
    .reduce((sum, { updatedReplicas = 0 }) => sum + updatedReplicas, 0);
  const rest = updated > 0 ? `. Pods on the new revision, which keep their traffic: ${updated}` : '';
  return { back: `Run ${run.metadata.name} is canceled, and has no canary${rest}` };
}
