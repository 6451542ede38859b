import type { Webhook } from '../../../shared/api/kusionstack/fields.ts';
import type { HOOK_TYPES, HookOutcome, HookRecord } from '../../../shared/api/kusionstack/run.ts';
import { conditionOf, withoutCondition } from '../../../shared/delivery/conditions.ts';
import { controllerOf, timestamp } from '../../../shared/kube/object.ts';
import { secondsAfter } from '../../../shared/plan/time.ts';
import { cut, saying } from '../status.ts';
import {
  andThen,
  type Pass,
  recordOf,
  reporting,
  stating,
  type StepKind,
  type Turn,
  withRecord,
  withStatus,
  type Work,
} from './pass.ts';

const DEFAULT_PERIOD_SECONDS = 10;
const DEFAULT_THRESHOLD = 3;

/** A hook's record has no field for the time of its last call. This condition's `lastUpdateTime` is that. */
const CALLED = 'WebhookCalled';

type HookType = (typeof HOOK_TYPES)[number];

const stepOf = (hookType?: string): StepKind => (hookType?.includes('Canary') ? 'canary' : 'batch');

const isFor =
  ({ hookType, name }: HookRecord) =>
  (other: HookRecord) =>
    other.hookType === hookType && other.name === name;

/** The step's record of a hook, or a new one. One that was on hold has been retried. */
export function hookRecord(pass: Pass, hookType: HookType, name?: string): HookRecord {
  const fresh: HookRecord = { hookType, name, startTime: timestamp(pass.now) };
  const record = recordOf(pass, stepOf(hookType)).webhooks?.find(isFor(fresh)) ?? fresh;
  return record.state === 'Completed' ? record : { ...record, state: 'Running' };
}

export function withHook(pass: Pass, record: HookRecord): Pass {
  const step = stepOf(record.hookType);
  const { webhooks = [] } = recordOf(pass, step);
  const index = webhooks.findIndex(isFor(record));
  return withRecord(pass, step, {
    webhooks: index < 0 ? [...webhooks, record] : webhooks.with(index, record),
  });
}

export const withOutcome = (record: HookRecord, { code, reason, message }: HookOutcome): HookRecord => ({
  ...record,
  code: code && cut(code),
  reason: reason && cut(reason),
  message: message && cut(message),
  ...(code === 'Error' && { failureCount: (record.failureCount ?? 0) + 1 }),
});

export const completing = (pass: Pass, record: HookRecord): Pass =>
  withHook(pass, { ...record, state: 'Completed', finishTime: timestamp(pass.now) });

/** Stops the run on the hook's last outcome. */
export function stoppedBy(pass: Pass, record: HookRecord): Turn {
  const { code, reason, message } = record;
  return { pass: withHook(pass, { ...record, state: 'OnHold' }), work: { error: { code, reason, message } } };
}

export const withoutLastCall = (pass: Pass): Pass =>
  withStatus(pass, { conditions: withoutCondition(pass.status.conditions, CALLED) });

/** Calls the hooks of one type, one at a time. `step` is the review's `batch` or `canary` member. */
export const callHooks = (start: Pass, type: HookType, step: object): Turn =>
  (start.run.spec?.webhooks ?? [])
    .filter(({ hookTypes }) => hookTypes?.includes(type))
    .reduce<Turn>(
      (turn, hook) => andThen(turn, (pass) => callHook(pass, hook, hookRecord(pass, type, hook.name), step)),
      { pass: start },
    );

function callHook(pass: Pass, hook: Webhook, record: HookRecord, step: object): Turn {
  if (record.state === 'Completed') return { pass };
  const { run, status, now } = pass;
  const { clientConfig: client = {}, failureThreshold, failurePolicy } = hook;
  const title = `the ${record.hookType} ${hook.name}`;
  const period = client.periodSeconds || DEFAULT_PERIOD_SECONDS;
  const wait = (since: Date | string, { code, message }: HookRecord): Work => ({
    wakeAt: secondsAfter(since, period),
    waitingFor: `${title} to answer OK. It last gave ${[code || 'no code', message].filter(Boolean).join(': ')}`,
  });
  const lastCall = conditionOf(status, CALLED)?.lastUpdateTime;
  if (lastCall && now < secondsAfter(lastCall, period))
    return { pass: withHook(pass, record), work: wait(lastCall, record) };

  // Saving a result changes the id, so each result counts once, however often the save has to be tried.
  const { currentBatchIndex } = status.batchStatus;
  const id = [run.metadata.uid, currentBatchIndex, title, record.failureCount, lastCall].join(' ');
  const result = pass.results.calls.get(id);
  if (!result) {
    const call = { client, review: reviewFor(pass, hook, record, step) };
    return {
      pass: withHook(pass, record),
      work: { calls: [{ id, call }], waitingFor: `${title} to answer` },
    };
  }

  const answered = withOutcome(
    record,
    result.ok ? result.value : { code: 'Error', reason: 'DoRequestError', message: result.error },
  );
  // A hook is only ever put on hold at a multiple of its threshold, so the remainder counts from the last retry.
  const isSpent =
    answered.code === 'Error' && (answered.failureCount ?? 0) % (failureThreshold || DEFAULT_THRESHOLD) === 0;
  if (answered.code !== 'OK' && !isSpent) {
    const called = { ...saying(CALLED, true, 'Waiting', `Called ${title}`), refresh: true };
    return { pass: stating(withHook(pass, answered), called), work: wait(now, answered) };
  }

  const done = withoutLastCall(pass);
  if (!isSpent) return { pass: completing(done, answered) };
  if (failurePolicy !== 'Ignore') return stoppedBy(done, answered);
  const message = `Went on without ${title}, which failed: ${answered.message}`;
  return { pass: completing(reporting(done, 'WebhookIgnored', message, 'Warning'), answered) };
}

function reviewFor({ run }: Pass, { name, properties }: Webhook, { hookType }: HookRecord, step: object) {
  const owner = controllerOf(run);
  const { name: rolloutID, namespace } = run.metadata;
  const targetType = run.spec?.targetType;
  return {
    metadata: { name, namespace },
    spec: {
      kind: owner?.kind,
      rolloutName: owner?.name,
      rolloutID,
      hookType,
      targetType,
      properties,
      ...step,
    },
    status: {},
  };
}
