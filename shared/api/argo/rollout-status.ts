import { z } from 'zod';
import { freeForm, int32, int64, time } from '../fields.ts';

// Parsing drops status fields that are not listed here, such as those a newer Argo controller left behind.

export const condition = z.object({
  type: z.string(),
  status: z.string(),
  reason: z.string(),
  message: z.string(),
  lastUpdateTime: time,
  lastTransitionTime: time,
});

const pauseCondition = z.object({ reason: z.string(), startTime: time });

const runStatus = z.object({ name: z.string(), status: z.string(), message: z.string().optional() });

const destination = z.object({
  weight: int32,
  serviceName: z.string().optional(),
  podTemplateHash: z.string().optional(),
});

const stepPluginStatus = z
  .object({
    phase: z.string(),
    message: z.string(),
    startedAt: time,
    updatedAt: time,
    finishedAt: time,
    backoff: z.string(),
    executions: int32,
    disabled: z.boolean(),
    status: freeForm,
  })
  .partial()
  .extend({ index: int32, name: z.string(), operation: z.string() });

const canary = z
  .object({
    currentStepAnalysisRunStatus: runStatus,
    currentBackgroundAnalysisRunStatus: runStatus,
    currentExperiment: z.string(),
    stablePingPong: z.string().describe('Which Service is stable now: ping or pong.'),
    stepPluginStatuses: z.array(stepPluginStatus),
    weights: z
      .object({
        canary: destination,
        stable: destination,
        additional: z.array(destination).optional(),
        verified: z.boolean().optional(),
      })
      .describe('The split last given to the routers.'),
  })
  .partial();

const blueGreen = z
  .object({
    activeSelector: z.string().describe('The hash that the active Service selects.'),
    previewSelector: z.string().describe('The hash that the preview Service selects.'),
    scaleUpPreviewCheckPoint: z.boolean().describe('The preview may now grow to full size.'),
    prePromotionAnalysisRunStatus: runStatus,
    postPromotionAnalysisRunStatus: runStatus,
  })
  .partial();

const awsResource = z.object({ name: z.string(), arn: z.string(), fullName: z.string().optional() });

const alb = z
  .object({
    ingress: z.string(),
    loadBalancer: awsResource,
    canaryTargetGroup: awsResource,
    stableTargetGroup: awsResource,
  })
  .partial();

const duration = z
  .object({
    rolloutStartedAt: time,
    manualPauseStartedAt: time.describe('Set while the update waits for a person.'),
    totalManualPauseDurationSeconds: int64.describe('How long the earlier such waits took.'),
    finishedAt: time.describe('Absent while the attempt goes on.'),
    completionStatus: z.string().describe('Promoted, FastPromoted, Aborted, RolledBack or FastRolledBack.'),
  })
  .partial();

export const rolloutStatusSchema = z
  .object({
    phase: z.string().describe('Healthy, Progressing, Paused or Degraded.'),
    message: z.string().describe('Why it is in that phase.'),
    conditions: z.array(condition),
    observedGeneration: z.string().describe('The generation that this status describes, in decimal.'),
    workloadObservedGeneration: z.string().describe('The same for the object that workloadRef names.'),

    currentPodHash: z.string().describe('The hash of the version that the spec asks for.'),
    stableRS: z.string().describe('The hash of the version last promoted.'),
    collisionCount: int32.describe('Goes into the hash, and rises when a ReplicaSet name is taken.'),
    currentStepIndex: int32.describe('From 0. Equal to the number of steps once all are done.'),
    currentStepHash: z.string().describe('Shows whether the steps have been edited.'),

    replicas: int32.describe('Pods of every version.'),
    updatedReplicas: int32.describe('Pods of the current version.'),
    readyReplicas: int32,
    availableReplicas: int32,
    HPAReplicas: int32.describe('The pod count that autoscalers see.'),
    selector: z.string().describe('The pods that autoscalers measure.'),

    pauseConditions: z.array(pauseCondition).describe('What it is waiting on. Clear this to promote.'),
    controllerPause: z.boolean().describe('True with no pause condition means that a user has resumed.'),
    promoteFull: z.boolean().describe('Set this to skip the remaining steps, pauses and analyses.'),
    abort: z.boolean().describe('Set this to go back to the stable version, and clear it to retry.'),
    abortedAt: time,
    restartedAt: time.describe('The last restartAt that was carried out.'),
    duration: duration.describe('The timing of the latest attempt at an update.'),

    canary,
    blueGreen,
    alb,
    albs: z.array(alb),
  })
  .partial();

export type RolloutStatus = z.infer<typeof rolloutStatusSchema>;
export type RolloutCondition = z.infer<typeof condition>;
export type PauseCondition = z.infer<typeof pauseCondition>;
