// A command is on the Rollout or its run, and a template is on a workload, so nothing records which came first.
// A template is known to have come first only if the Rollout's status showed it before the command was seen.
import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kusionAnnotations } from '../../../shared/api/kusionstack/names.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import type { KubeEvent, Write } from '../../../shared/plan/controller.ts';
import { patch } from '../../../shared/plan/writes.ts';
import { isNamed, outageIn, titleOf, type Workload } from '../estate.ts';
import { commandIn, orderUnknown } from '../run/commands.ts';
import type { RolloutView } from '../snapshot.ts';
import { revisionsOf } from './trigger.ts';

const KIND = kusionKinds.rollout;

/** A command that came with a trigger is for the new run. With only a template, it is if it holds the run back. */
export function isForNextRun(rollout: KubeObject): boolean {
  const { annotations = {} } = rollout.metadata;
  const { takenCommand, trigger, nextRun } = kusionAnnotations;
  if (takenCommand in annotations) return false;
  const command = commandIn({ kind: KIND, object: rollout });
  return trigger in annotations || nextRun in annotations || command === 'cancel' || command === 'pause';
}

/** A workload whose status lags may have a new template, and so a run for the command to stop. */
export const awaitsOrder = ({ rollout }: RolloutView, workloads: Workload[]): boolean =>
  isForNextRun(rollout) && workloads.some(({ isObserved }) => !isObserved);

/** A cancel stops every template that came before it, so those must not start a run of their own. */
export function scopeCancel(
  view: RolloutView,
  workloads: Workload[],
): { writes: Write[]; doubt?: KubeEvent } {
  const { rollout, current, estate } = view;
  if (!current || current.run.status?.phase === 'Canceling') return { writes: [] };
  const commands = [
    commandIn({ kind: KIND, object: rollout }),
    commandIn({ kind: kusionKinds.run, object: current.run }),
  ];
  if (!commands.includes('cancel') && !current.run.metadata.deletionTimestamp) return { writes: [] };

  const seen = rollout.status?.workloadStatuses ?? [];
  const hasHadRun = rollout.metadata.annotations?.[kusionAnnotations.triggeredFor] === revisionsOf(workloads);
  const isNew = (workload: Workload) =>
    !hasHadRun &&
    seen.some((last) => isNamed(last, workload) && last.updatedRevision !== workload.updatedRevision);
  const changed = workloads.find(isNew) ?? workloads.find(({ isObserved }) => !isObserved);
  const outcome = changed && `The run ends, and a new template of ${titleOf(changed)} may start another`;
  const annotations = { [kusionAnnotations.triggeredFor]: revisionsOf(outageIn(estate) ? seen : workloads) };
  const reason = 'note that the cancel covers these revisions';
  return {
    writes: workloads.some(isNew) ? [] : patch(KIND, rollout, { metadata: { annotations } }, { reason }),
    doubt: outcome ? orderUnknown(rollout, 'cancel', outcome) : undefined,
  };
}
