// A command is an annotation and its effect is in the status, and no one write can change both. So a command is
// first taken, which gives it an id; then carried out, in the write that saves its receipt; and then cleared.
import { z } from 'zod';
import { conditionOf } from '../../../shared/delivery/conditions.ts';
import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kusionAnnotations } from '../../../shared/api/kusionstack/names.ts';
import type { Run } from '../../../shared/api/kusionstack/run.ts';
import { type Kind, type KubeObject, timestamp } from '../../../shared/kube/object.ts';
import type { KubeEvent, Write } from '../../../shared/plan/controller.ts';
import { eventAbout, patch } from '../../../shared/plan/writes.ts';
import { stating } from '../status.ts';
import { batchTitle, isLastBatch } from './batches.ts';
import { isInconclusive, overruleGate } from './gate.ts';
import { forgetLastCall } from './hooks.ts';
import { isOver, type Pass, pause, report } from './pass.ts';

const RECEIPT = 'Command';
const MAX_COMMAND_LENGTH = 64;

/** An object that commands can be written on: a run, or its Rollout. */
export interface Mailbox {
  kind: Kind;
  object: KubeObject;
}

const takenSchema = z.object({ command: z.string(), id: z.string() });
type Taken = z.infer<typeof takenSchema>;

const writtenIn = ({ object }: Mailbox) =>
  object.metadata.annotations?.[kusionAnnotations.command]?.trim().slice(0, MAX_COMMAND_LENGTH);

function takenIn({ object }: Mailbox): Taken | undefined {
  try {
    return takenSchema.parse(JSON.parse(object.metadata.annotations?.[kusionAnnotations.takenCommand] ?? ''));
  } catch {
    return undefined;
  }
}

/** The command that is waiting there. */
export const commandIn = (mailbox: Mailbox): string | undefined =>
  takenIn(mailbox)?.command ?? writtenIn(mailbox);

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

/** Each returns why it is refused, if it is. */
const COMMANDS = new Map<string, (pass: Pass) => string | void>([
  [
    'pause',
    (pass) =>
      pass.status.phase === 'Paused' ? 'the run is paused already' : pause(pass, 'Paused by command'),
  ],
  ['continue', resume],
  ['resume', resume],
  ['retry', (pass) => (pass.status.error ? clearError(pass) : 'the run has no error')],
  ['skip', (pass) => (pass.status.error ? skip(pass) : 'the run has no error. Use force-skip-current-batch')],
  ['force-skip-current-batch', skip],
  ['cancel', ({ status }) => void (status.phase = 'Canceling')],
]);

export function carryOut(pass: Pass, { command, id }: Taken): void {
  const { status, now } = pass;
  const unknown = () => `use one of ${[...COMMANDS.keys()].join(', ')}`;
  const refusal =
    status.phase === 'Canceling' ? 'the run is being canceled' : (COMMANDS.get(command) ?? unknown)(pass);
  const reason = refusal ? 'CommandRefused' : 'CommandApplied';
  const message = `${refusal ? 'Refused' : 'Applied'} the command ${JSON.stringify(command)}${refusal ? `: ${refusal}` : ''}`;
  status.conditions = stating(
    status,
    RECEIPT,
    { holds: !refusal, reason, message: `${message} [${id}]` },
    now,
  );
  report(pass, reason, message, refusal ? 'Warning' : 'Normal');
}

function resume(pass: Pass): string | void {
  const { status } = pass;
  if (status.phase !== 'Paused')
    return `the run is not paused${status.error ? '. Use retry, skip or cancel' : ''}`;
  if (isInconclusive(pass)) overruleGate(pass);
  status.phase = 'Progressing';
}

function clearError(pass: Pass): void {
  if (isInconclusive(pass)) pass.status.phase = 'Progressing';
  pass.status.error = undefined;
  forgetLastCall(pass);
}

function skip(pass: Pass): string | void {
  const { canaryStatus: canary, batchStatus, error } = pass.status;
  const record = batchStatus.records[batchStatus.currentBatchIndex];
  const finishTime = timestamp(pass.now);
  if (canary && !isOver(canary)) {
    Object.assign(canary, { state: 'ResourceRecycling', finishTime });
    report(pass, 'StepSkipped', 'Skipped the canary', 'Warning');
  } else if (record && !isLastBatch(pass)) {
    Object.assign(record, { state: 'Skipped', finishTime });
    report(pass, 'StepSkipped', `Skipped ${batchTitle(pass)}`, 'Warning');
    batchStatus.currentBatchIndex++;
  } else if (error) {
    report(pass, 'StepRetried', 'The last batch cannot be skipped, so it is tried again', 'Warning');
  } else {
    return 'the last batch cannot be skipped. Use cancel';
  }
  clearError(pass);
}
