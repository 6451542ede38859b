import { z } from 'zod';
import { int32, labelsAndAnnotations, labelSelector, objectMeta, podTemplate, time } from '../fields.ts';
import { dryRunMetrics, rolloutAnalysis } from './rollout-analysis.ts';
import { condition } from './rollout-status.ts';

const template = z.strictObject({
  name: z.string().describe('Names its ReplicaSet: <experiment>-<name>.'),
  replicas: int32.optional().describe('How many pods to run. 1 if absent.'),
  minReadySeconds: int32.optional().describe('How long a pod must be ready to count as available.'),
  selector: labelSelector.describe('Must match the labels of its pods.'),
  template: podTemplate.describe('The pod to run.'),
  service: z
    .strictObject({ name: z.string().optional().describe("The ReplicaSet's name if absent.") })
    .optional()
    .describe('Asks for a Service that selects only these pods.'),
});

const argument = z.strictObject({
  name: z.string(),
  value: z.string().optional().describe('May hold placeholders, such as {{experiment.availableAt}}.'),
  valueFrom: z
    .strictObject({
      secretKeyRef: z.strictObject({ name: z.string(), key: z.string() }),
      fieldRef: z.strictObject({ fieldPath: z.string() }),
    })
    .partial()
    .optional(),
});

const analysis = z.strictObject({
  name: z.string().describe('Names its run: <experiment>-<name>.'),
  templateName: z.string(),
  clusterScope: z.boolean().optional().describe('The template is a ClusterAnalysisTemplate.'),
  args: z.array(argument).optional().describe('Values for the arguments that the template declares.'),
  requiredForCompletion: z.boolean().optional().describe('The experiment waits for this verdict.'),
});

const experimentSpec = z.strictObject({
  templates: z.array(template).describe('The versions to run side by side.'),
  duration: z.string().optional().describe('How long to run once every pod is available, such as 30m.'),
  progressDeadlineSeconds: int32
    .optional()
    .describe('How long a template may stall before it fails. 600 if absent.'),
  terminate: z.boolean().optional().describe('Ends the experiment now.'),
  analyses: z.array(analysis).optional().describe('Started once every pod is available.'),
  scaleDownDelaySeconds: int32.optional().describe('How long its pods outlive it. 30 if absent.'),
  dryRun: dryRunMetrics.optional(),
  measurementRetention: rolloutAnalysis.shape.measurementRetention,
  analysisRunMetadata: labelsAndAnnotations.optional().describe('Put on its runs.'),
});

const templateStatus = z.object({
  name: z.string(),
  status: z.string().optional().describe('Progressing, Running, Successful, Failed or Error.'),
  message: z.string().optional(),
  replicas: int32,
  updatedReplicas: int32,
  readyReplicas: int32,
  availableReplicas: int32,
  collisionCount: int32.optional(),
  lastTransitionTime: time.optional().describe('The progress deadline counts from here.'),
  serviceName: z.string().optional().describe('Present while its Service exists.'),
  podTemplateHash: z.string().optional().describe('The hash label that the Service selects.'),
});

const runStatus = z.object({
  name: z.string(),
  analysisRun: z.string().describe('Empty until the run exists.'),
  phase: z.string(),
  message: z.string().optional(),
});

export const experimentStatusSchema = z
  .object({
    phase: z.string().describe('Pending, Running, Successful, Failed, Error or Inconclusive.'),
    message: z.string(),
    availableAt: time.describe('When every pod was first available. The duration counts from here.'),
    templateStatuses: z.array(templateStatus),
    analysisRuns: z.array(runStatus),
    conditions: z.array(condition),
  })
  .partial();

/** The `argoproj.io/v1alpha1` Experiment of Argo Rollouts 1.9. It has no status subresource. */
export const experimentSchema = z
  .object({
    apiVersion: z.string().optional(),
    kind: z.string().optional(),
    metadata: objectMeta,
    spec: experimentSpec,
    status: experimentStatusSchema.optional(),
  })
  .describe('Runs versions of a pod side by side for a while, and analyses them.');

export type Experiment = z.infer<typeof experimentSchema>;
export type ExperimentSpec = z.infer<typeof experimentSpec>;
export type ExperimentStatus = z.infer<typeof experimentStatusSchema>;
export type ExperimentTemplate = z.infer<typeof template>;
export type ExperimentAnalysis = z.infer<typeof analysis>;
export type TemplateStatus = z.infer<typeof templateStatus>;
export type ExperimentRunStatus = z.infer<typeof runStatus>;
