import { conditionOf, withCondition, withoutCondition } from '../../../shared/delivery/conditions.ts';
import type { Webhook } from '../../../shared/api/kusionstack/fields.ts';
import type { HOOK_TYPES, HookRecord, HookOutcome, StepRecord } from '../../../shared/api/kusionstack/run.ts';
import { controllerOf, timestamp } from '../../../shared/kube/object.ts';
import { secondsAfter } from '../../../shared/plan/time.ts';
import { cut } from '../status.ts';
import { type Work, type Pass, report } from './pass.ts';

const DEFAULT_PERIOD_SECONDS = 10;
const DEFAULT_THRESHOLD = 3;

/** A hook's record has no field for the time of its last call. This condition's `lastUpdateTime` is that. */
const CALLED = 'WebhookCalled';

type HookType = (typeof HOOK_TYPES)[number];

/** The step's record of a hook, which is begun if there is none. One that was on hold has been retried. */
export function hookRecord({ now }: Pass, step: StepRecord, hookType: HookType, name?: string): HookRecord {
  const known = step.webhooks?.find((each) => each.hookType === hookType && each.name === name);
  const record = known ?? { hookType, name, startTime: timestamp(now) };
  if (!known) step.webhooks = [...(step.webhooks ?? []), record];
  if (record.state !== 'Completed') record.state = 'Running';
  return record;
}

export function noteOutcome(record: HookRecord, { code, reason, message }: HookOutcome): HookOutcome {
  const outcome = {
    code: code && cut(code),
    reason: reason && cut(reason),
    message: message && cut(message),
  };
  Object.assign(record, outcome);
  if (code === 'Error') record.failureCount = (record.failureCount ?? 0) + 1;
  return outcome;
}

export function complete({ now }: Pass, record: HookRecord): undefined {
  record.state = 'Completed';
  record.finishTime = timestamp(now);
}

export function forgetLastCall({ status }: Pass): void {
  status.conditions = withoutCondition(status.conditions, CALLED);
}

/** Calls the hooks of one type, one at a time. `step` is the review's `batch` or `canary` member. */
export function callHooks(pass: Pass, record: StepRecord, type: HookType, step: object): Work | undefined {
  const hooks = (pass.run.spec?.webhooks ?? []).filter(({ hookTypes }) => hookTypes?.includes(type));
  for (const hook of hooks) {
    const hold = callHook(pass, hook, hookRecord(pass, record, type, hook.name), step);
    if (hold) return hold;
  }
  return undefined;
}

function callHook(pass: Pass, hook: Webhook, record: HookRecord, step: object): Work | undefined {
  if (record.state === 'Completed') return undefined;
  const { run, status, now } = pass;
  const { clientConfig: client = {}, failureThreshold, failurePolicy } = hook;
  const title = `the ${record.hookType} ${hook.name}`;
  const period = client.periodSeconds || DEFAULT_PERIOD_SECONDS;
  const wait = (since: Date | string): Work => ({
    wakeAt: secondsAfter(since, period),
    waitingFor: `${title} to answer OK. It last gave ${[record.code || 'no code', record.message].filter(Boolean).join(': ')}`,
  });
  const lastCall = conditionOf(status, CALLED)?.lastUpdateTime;
  if (lastCall && now < secondsAfter(lastCall, period)) return wait(lastCall);

  // Saving a result changes the id, so each result counts once, however often the save has to be tried.
  const { currentBatchIndex } = status.batchStatus;
  const id = [run.metadata.uid, currentBatchIndex, title, record.failureCount, lastCall].join(' ');
  const result = pass.results.calls.get(id);
  if (!result) {
    const call = { client, review: reviewFor(pass, hook, record, step) };
    return { calls: [{ id, call }], waitingFor: `${title} to answer` };
  }

  const outcome = noteOutcome(
    record,
    result.ok ? result.value : { code: 'Error', reason: 'DoRequestError', message: result.error },
  );
  // A hook is only ever put on hold at a multiple of its threshold, so the remainder counts from the last retry.
  const isSpent =
    outcome.code === 'Error' && (record.failureCount ?? 0) % (failureThreshold || DEFAULT_THRESHOLD) === 0;
  if (outcome.code !== 'OK' && !isSpent) {
    const called = {
      type: CALLED,
      status: 'True',
      reason: 'Waiting',
      message: `Called ${title}`,
      refresh: true,
    };
    status.conditions = withCondition(status.conditions, called, now);
    return wait(now);
  }

  forgetLastCall(pass);
  if (!isSpent) return complete(pass, record);
  if (failurePolicy === 'Ignore') {
    report(pass, 'WebhookIgnored', `Went on without ${title}, which failed: ${outcome.message}`, 'Warning');
    return complete(pass, record);
  }
  record.state = 'OnHold';
  return { error: outcome };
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
