import { isFinished } from '../../shared/analysis/run.ts';
import type { ExperimentStatus } from '../../shared/api/argo/experiment.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { conditionOf, withConditions, withoutCondition } from '../../shared/delivery/conditions.ts';
import type { KubeEvent, Write } from '../../shared/plan/controller.ts';
import { difference, eventAbout, patch } from '../../shared/plan/writes.ts';
import { normal, type Trial, warning } from './trial.ts';

/** Messages quote the user's own text, which may be of any length. */
const MAX_MESSAGE_LENGTH = 1000;

/** Conditions that are present only while they hold, by their messages. Each also gives a Warning. */
export type Alerts = Partial<
  Record<'InvalidSpec' | 'FieldIgnored' | 'TemplateChangeIgnored' | 'ServiceIgnored', string>
>;

/** Saves the status, with its conditions and an Event for each transition. */
export function report(trial: Trial, next: ExperimentStatus, alerts: Alerts): Write[] {
  const { status: before, now } = trial;
  const after = {
    ...clipped(next),
    templateStatuses: next.templateStatuses?.map(clipped),
    analysisRuns: next.analysisRuns?.length ? next.analysisRuns.map(clipped) : undefined,
  };
  const events = transitions(trial, after);

  if (after.phase && after.phase !== before.phase) {
    after.conditions = withConditions('argo', after.conditions, [progressing(trial, after.phase)], now);
  }
  for (const [type, text] of Object.entries<string | undefined>(alerts)) {
    const { message } = clipped({ message: text });
    if (message === conditionOf(before, type)?.message) continue;
    after.conditions = withoutCondition(after.conditions, type);
    if (!message) continue;
    after.conditions = withConditions(
      'argo',
      after.conditions,
      [{ type, status: 'True', reason: type, message }],
      now,
    );
    events.push(warning(trial, type, message));
  }

  const why = { reason: `report ${after.phase ?? 'the status'}`, events };
  return patch(argoKinds.experiment, trial.experiment, { status: difference(before, after) }, why);
}

const clipped = <T extends { message?: string }>(entry: T): T => ({
  ...entry,
  message: entry.message?.slice(0, MAX_MESSAGE_LENGTH),
});

const progressReasons = new Map([
  ['Pending', 'ReplicaSetUpdated'],
  ['Running', 'NewReplicaSetAvailable'],
  ['Successful', 'ExperimentCompleted'],
]);

const progressing = ({ experiment }: Trial, phase: string) => ({
  type: 'Progressing',
  status: isFinished(phase) ? 'False' : 'True',
  reason: progressReasons.get(phase) ?? `Experiment${phase}`,
  message: `Experiment "${experiment.metadata.name}" is in phase ${phase}`,
});

function transitions(trial: Trial, after: ExperimentStatus): KubeEvent[] {
  const { status: before, rollout } = trial;
  const changed = (kind: string, name: string, from?: string, to?: string, cause?: string): KubeEvent[] => {
    if (!to || to === from) return [];
    const event = isFinished(to) && to !== 'Successful' ? warning : normal;
    return [event(trial, `${kind}${to}`, `${kind} '${name}' is now ${to}${cause ? `: ${cause}` : ''}`)];
  };

  const templates = (after.templateStatuses ?? []).flatMap(({ name, status, message }) => {
    const from = before.templateStatuses?.find((each) => each.name === name)?.status;
    return changed('Template', name, from, status, message);
  });
  // Runs that end after the Experiment were stopped by it, which is not news.
  const runs = (isFinished(before.phase) ? [] : (after.analysisRuns ?? [])).flatMap(
    ({ name, phase, message }) => {
      const from = before.analysisRuns?.find((each) => each.name === name)?.phase;
      return changed('AnalysisRun', name, from, phase, message);
    },
  );
  return [
    ...templates,
    ...runs,
    // Subscriptions to analysis notifications are on the Rollout.
    ...(rollout ? runs.map((event) => eventAbout(argoKinds.rollout, rollout, event)) : []),
    ...changed('Experiment', trial.experiment.metadata.name, before.phase, after.phase, after.message),
  ];
}
