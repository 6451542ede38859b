import type { Pipeline } from '../../../shared/api/numaplane/numaflow.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import { earliest, secondsAfter } from '../../../shared/plan/time.ts';
import type { PipelineDraft } from '../draft.ts';
import type { TrialOutcome } from '../progressive.ts';
import type { Schedule } from '../schedule.ts';
import { ailmentOf } from './health.ts';

/** A trial passes after one unbroken period of health, and fails if it has had none by the end. */
export function assessPipeline(
  first: PipelineDraft,
  trial: Pipeline,
  { since, period, end }: Schedule & { since: string },
): [PipelineDraft, TrialOutcome] {
  const { now } = first.scene;
  const ailment = ailmentOf(first.scene, trial);
  const healthySince = ailment ? undefined : (first.upgrading?.trialWindowStartTime ?? timestamp(now));
  const draft = first.withRecord({ trialWindowStartTime: healthySince });
  const passesAt = healthySince ? secondsAfter(healthySince, period) : undefined;
  if (passesAt && now >= passesAt) return [draft, { result: 'Success' }];

  const failsAt = secondsAfter(since, end);
  if (now >= failsAt)
    return [draft, { result: 'Failure', reasons: [ailment ?? `it was not healthy for ${period} s`] }];
  const waitingFor = `${trial.metadata.name} to be healthy for ${period} s`;
  return [draft.waking(earliest(passesAt, failsAt)), { result: 'Unknown', waitingFor }];
}
