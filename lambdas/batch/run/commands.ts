// A command is an annotation and its effect is in the status, and no one write can change both. So a command is
// first taken, which gives it an id; then carried out, in the write that saves its receipt; and then cleared.
import { z } from 'zod';
import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kusionAnnotations } from '../../../shared/api/kusionstack/names.ts';
import type { Run } from '../../../shared/api/kusionstack/run.ts';
import { conditionOf } from '../../../shared/delivery/conditions.ts';
import { type Kind, type KubeObject, timestamp } from '../../../shared/kube/object.ts';
import type { KubeEvent, Write } from '../../../shared/plan/controller.ts';
import { eventAbout, patch } from '../../../shared/plan/writes.ts';
import { saying } from '../status.ts';
import { batchTitle, isLastBatch } from './batches.ts';
import { isInconclusive, withGateOverruled } from './gate.ts';
import { withoutLastCall } from './hooks.ts';
import {
  atNextBatch,
  isOver,
  type Pass,
  paused,
  reporting,
  stating,
  withRecord,
  withStatus,
} from './pass.ts';

const RECEIPT = 'Command';
const MAX_COMMAND_LENGTH = 64;

/** An object that commands can be written on: a run, or its Rollout. */
export interface Mailbox {
  kind: Kind;
  object: KubeObject;
}

const takenSchema = z.object({ command: z.string(), id: z.string() });
type Taken = z.infer<typeof takenSchema>;

const writtenIn = ({ object }: Pick<Mailbox, 'object'>) =>
  object.metadata.annotations?.[kusionAnnotations.command]?.trim().slice(0, MAX_COMMAND_LENGTH);

function takenIn({ object }: Pick<Mailbox, 'object'>): Taken | undefined {
  try {
    return takenSchema.parse(JSON.parse(object.metadata.annotations?.[kusionAnnotations.takenCommand] ?? ''));
  } catch {
    return undefined;
  }
}

/** The command that is waiting there. */
export const commandIn = (mailbox: Mailbox): string | undefined =>
  takenIn(mailbox)?.command ?? writtenIn(mailbox);

/** The latest command that has been written on the object, and is not yet done. */
export const pendingOn = (object: KubeObject): string | undefined =>
  writtenIn({ object }) ?? takenIn({ object })?.command;

export const orderUnknown = (rollout: KubeObject, command: string, outcome: string): KubeEvent =>
  eventAbout(kusionKinds.rollout, rollout, {
    type: 'Warning',
    reason: 'OrderUnknown',
    message: `The command ${JSON.stringify(command)} and a change to a workload came together, in an order that is not known. ${outcome}`,
  });

const hasReceipt = (run: Run | undefined, { id }: Taken): boolean =>
  conditionOf(run?.status ?? {}, RECEIPT)?.message?.endsWith(`[${id}]`) ?? false;

const annotate = ({ kind, object }: Mailbox, annotations: object, why: Parameters<typeof patch>[3]) =>
  patch(kind, object, { metadata: { annotations } }, why);

const clear = (mailbox: Mailbox, { command }: Taken) =>
  annotate(
    mailbox,
    { [kusionAnnotations.takenCommand]: null },
    { reason: `clear the command ${command}, which is done` },
  );

/** The next thing to do about commands: a write that must go alone, or a command to carry out. */
export function nextCommand(run: Run, mailboxes: Mailbox[]): { writes: Write[] } | { taken?: Taken } {
  for (const mailbox of mailboxes) {
    const taken = takenIn(mailbox);
    if (taken) return hasReceipt(run, taken) ? { writes: clear(mailbox, taken) } : { taken };
  }
  for (const mailbox of mailboxes) {
    const command = writtenIn(mailbox);
    if (command === undefined) continue;
    const id = `${mailbox.kind.kind} ${mailbox.object.metadata.resourceVersion}`;
    const annotations = {
      [kusionAnnotations.command]: null,
      [kusionAnnotations.takenCommand]: JSON.stringify({ command, id }),
    };
    return { writes: annotate(mailbox, annotations, { reason: `take the command ${command}` }) };
  }
  return {};
}

/** For when no run is under way. `last` is the run that may have carried out a command as it ended. */
export function refuseCommands(mailbox: Mailbox, last: Run | undefined): Write[] {
  const taken = takenIn(mailbox);
  if (taken && hasReceipt(last, taken)) return clear(mailbox, taken);
  const command = commandIn(mailbox);
  if (command === undefined) return [];
  const message = `Refused the command ${JSON.stringify(command)}: no run is under way`;
  const events = [
    eventAbout(mailbox.kind, mailbox.object, { type: 'Warning', reason: 'CommandRefused', message }),
  ];
  const annotation = taken ? kusionAnnotations.takenCommand : kusionAnnotations.command;
  return annotate(
    mailbox,
    { [annotation]: null },
    { reason: `refuse the command ${command}: no run is under way`, events },
  );
}

/** Each returns the pass with the command carried out, or why it is refused. */
const COMMANDS = new Map<string, (pass: Pass) => Pass | string>([
  [
    'pause',
    (pass) =>
      pass.status.phase === 'Paused' ? 'the run is paused already' : paused(pass, 'Paused by command'),
  ],
  ['continue', resume],
  ['resume', resume],
  ['retry', (pass) => (pass.status.error ? withoutError(pass) : 'the run has no error')],
  ['skip', (pass) => (pass.status.error ? skip(pass) : 'the run has no error. Use force-skip-current-batch')],
  ['force-skip-current-batch', skip],
  ['cancel', (pass) => withStatus(pass, { phase: 'Canceling' })],
]);

export function carryOut(pass: Pass, { command, id }: Taken): Pass {
  const unknown = () => `use one of ${[...COMMANDS.keys()].join(', ')}`;
  const result =
    pass.status.phase === 'Canceling'
      ? 'the run is being canceled'
      : (COMMANDS.get(command) ?? unknown)(pass);
  const isRefused = typeof result === 'string';
  const reason = isRefused ? 'CommandRefused' : 'CommandApplied';
  const message = `${isRefused ? 'Refused' : 'Applied'} the command ${JSON.stringify(command)}${isRefused ? `: ${result}` : ''}`;
  const receipted = stating(
    isRefused ? pass : result,
    saying(RECEIPT, !isRefused, reason, `${message} [${id}]`),
  );
  return reporting(receipted, reason, message, isRefused ? 'Warning' : 'Normal');
}

function resume(pass: Pass): Pass | string {
  const { phase, error } = pass.status;
  if (phase !== 'Paused') return `the run is not paused${error ? '. Use retry, skip or cancel' : ''}`;
  return withStatus(isInconclusive(pass) ? withGateOverruled(pass) : pass, { phase: 'Progressing' });
}

const withoutError = (pass: Pass): Pass =>
  withoutLastCall(
    withStatus(pass, { error: undefined, ...(isInconclusive(pass) && { phase: 'Progressing' }) }),
  );

function skip(pass: Pass): Pass | string {
  const { canaryStatus: canary, batchStatus, error } = pass.status;
  const finishTime = timestamp(pass.now);
  const done = (after: Pass, reason: string, message: string) =>
    withoutError(reporting(after, reason, message, 'Warning'));
  if (canary && !isOver(canary))
    return done(
      withRecord(pass, 'canary', { state: 'ResourceRecycling', finishTime }),
      'StepSkipped',
      'Skipped the canary',
    );
  if (batchStatus.records[batchStatus.currentBatchIndex] && !isLastBatch(pass)) {
    const skipped = withRecord(pass, 'batch', { state: 'Skipped', finishTime });
    return done(atNextBatch(skipped), 'StepSkipped', `Skipped ${batchTitle(pass)}`);
  }
  return error
    ? done(pass, 'StepRetried', 'The last batch cannot be skipped, so it is tried again')
    : 'the last batch cannot be skipped. Use cancel';
}
