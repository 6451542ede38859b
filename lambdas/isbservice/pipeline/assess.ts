import type { Pipeline } from '../../../shared/api/numaplane/numaflow.ts';
import type { UpgradingStatus } from '../../../shared/api/numaplane/pipeline-rollout.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import { earliest, secondsAfter } from '../../../shared/plan/time.ts';
import type { Draft } from '../draft.ts';
import type { TrialOutcome } from '../progressive.ts';
import type { Schedule } from '../schedule.ts';
import { ailmentOf } from './health.ts';

/** A trial passes after one unbroken period of health, and fails if it has had none by the end. */
export function assessPipeline(
  draft: Draft,
  trial: Pipeline,
  record: UpgradingStatus,
  { since, period, end }: Schedule & { since: string },
): TrialOutcome {
  const { now } = draft.scene;
  const ailment = ailmentOf(draft.scene, trial);
  record.trialWindowStartTime = ailment ? undefined : (record.trialWindowStartTime ?? timestamp(now));
  const passesAt = record.trialWindowStartTime
    ? secondsAfter(record.trialWindowStartTime, period)
    : undefined;
  if (passesAt && now >= passesAt) return { result: 'Success' };

  const failsAt = secondsAfter(since, end);
  if (now >= failsAt)
    return { result: 'Failure', reasons: [ailment ?? `it was not healthy for ${period} s`] };
  draft.wake(earliest(passesAt, failsAt));
  return { result: 'Unknown', waitingFor: `${record.name} to be healthy for ${period} s` };
}
