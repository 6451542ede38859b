import { z } from 'zod';
import { int32, labelSelector, objectMeta, podTemplate, time } from '../fields.ts';
import { rolloutStatusSchema } from './rollout-status.ts';
import { blueGreenStrategy, canaryStrategy } from './strategies.ts';

export type { RolloutAnalysis } from './rollout-analysis.ts';
export type { PauseCondition, RolloutCondition, RolloutStatus } from './rollout-status.ts';
export type { CanaryStep, SetHeaderRoute, SetMirrorRoute } from './steps.ts';
export type { BlueGreenStrategy, CanaryStrategy } from './strategies.ts';
export type { TrafficRouting } from './traffic-routing.ts';
export { rolloutStatusSchema };

const rolloutSpec = z
  .strictObject({
    replicas: int32.describe('How many pods to run. 1 if absent.'),
    selector: labelSelector.meta({
      description: 'Selects the pods of every version.',
      'x-kubernetes-validations': [{ rule: 'self == oldSelf', message: 'cannot be changed once set' }],
    }),
    template: podTemplate.describe('The pod to run. A change starts an update.'),
    workloadRef: z
      .strictObject({
        apiVersion: z.string(),
        kind: z.string(),
        name: z.string(),
        scaleDown: z.string().describe('When to empty that workload: never, onsuccess or progressively.'),
      })
      .partial()
      .describe('Takes the pod template from another object.'),
    strategy: z
      .strictObject({ canary: canaryStrategy, blueGreen: blueGreenStrategy })
      .partial()
      .describe('How an update replaces the old version. Give exactly one.'),
    paused: z.boolean().describe('Holds an update where it is.'),
    minReadySeconds: int32.describe('How long a pod must be ready to count as available.'),
    progressDeadlineSeconds: int32.describe(
      'How long an update may stall before it is Degraded. 600 if absent.',
    ),
    progressDeadlineAbort: z.boolean().describe('Also aborts the update at that deadline.'),
    revisionHistoryLimit: int32.describe('How many old ReplicaSets to keep. 10 if absent.'),
    rollbackWindow: z
      .strictObject({ revisions: int32.optional() })
      .describe('A return to a revision this recent skips the steps.'),
    restartAt: time.describe('Pods created before this time are replaced once it has come.'),
    analysis: z
      .strictObject({ successfulRunHistoryLimit: int32, unsuccessfulRunHistoryLimit: int32 })
      .partial()
      .describe('How many finished runs and experiments to keep.'),
  })
  .partial();

/** The `argoproj.io/v1alpha1` Rollout of Argo Rollouts 1.9. Shape only: no defaults, and no rules of meaning. */
export const rolloutSchema = z
  .object({
    apiVersion: z.string().optional(),
    kind: z.string().optional(),
    metadata: objectMeta,
    spec: rolloutSpec,
    status: rolloutStatusSchema.optional(),
  })
  .describe('Runs pods like a Deployment, and updates them by canary or blue-green.');

export type Rollout = z.infer<typeof rolloutSchema>;
export type RolloutSpec = z.infer<typeof rolloutSpec>;
