import type { RolloutStatus } from '../../../shared/api/argo/rollout.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import type { KubeEvent } from '../../../shared/plan/controller.ts';
import { stepsOf } from '../strategies/steps.ts';
import { isPromoted, normal, type Update } from '../update.ts';

/** A change of intent. It is saved in the status before anything acts on it. */
export interface Decision {
  reason: string;
  /** Laid over the status. `undefined` removes a field. */
  changes: RolloutStatus;
  events?: KubeEvent[];
  /** A client has saved this intent itself. The moves go first, so whoever sees the new phase finds them made. */
  isSaved?: boolean;
}

/** Why an update stays where it is. */
export interface Wait {
  waitingFor?: string;
  until?: Date;
}

export const unpaused = { pauseConditions: undefined, controllerPause: undefined } satisfies RolloutStatus;

export const stepIndexOf = (update: Update, position: 'first' | 'end'): number | undefined => {
  const count = stepsOf(update).length;
  return count === 0 ? undefined : position === 'first' ? 0 : count;
};

/** The status of an update that has yet to begin, or that is over. Nothing of an earlier attempt is left. */
export const cleanSlate = (update: Update, position: 'first' | 'end'): RolloutStatus => ({
  ...unpaused,
  abort: undefined,
  abortedAt: undefined,
  promoteFull: undefined,
  currentStepIndex: stepIndexOf(update, position),
  canary: {
    ...update.status.canary,
    currentStepAnalysisRunStatus: undefined,
    currentBackgroundAnalysisRunStatus: undefined,
    currentExperiment: undefined,
    stepPluginStatuses: undefined,
  },
  blueGreen: {
    ...update.status.blueGreen,
    scaleUpPreviewCheckPoint: undefined,
    prePromotionAnalysisRunStatus: undefined,
    postPromotionAnalysisRunStatus: undefined,
  },
});

export const pause = ({ rollout, status, now }: Update, reason: string): Decision => ({
  reason: `pause for ${reason}`,
  changes: {
    controllerPause: true,
    pauseConditions: [...(status.pauseConditions ?? []), { reason, startTime: timestamp(now) }],
  },
  events: [normal(rollout, 'RolloutPaused', `Paused for ${reason}`)],
});

/** Makes the current version the stable one. */
export function promote(update: Update, why: string): Decision {
  const { rollout, status, current } = update;
  const slate = cleanSlate(update, 'end');
  const swapsSides = rollout.spec.strategy?.canary?.pingPong && !isPromoted(update);
  const otherSide = status.canary?.stablePingPong === 'ping' ? 'pong' : 'ping';
  return {
    reason: `promote revision ${current.revision}: ${why}`,
    changes: {
      ...slate,
      stableRS: current.hash,
      canary: { ...slate.canary, ...(swapsSides && { stablePingPong: otherSide }) },
    },
    events: [
      normal(
        rollout,
        'RolloutCompleted',
        `Revision ${current.revision} (${current.hash}) is now stable: ${why}`,
      ),
    ],
  };
}
