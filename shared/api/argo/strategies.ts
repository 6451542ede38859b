import { z } from 'zod';
import { int32, intOrString, labelsAndAnnotations } from '../fields.ts';
import { rolloutAnalysis } from './rollout-analysis.ts';
import { canaryStep } from './steps.ts';
import { trafficRouting } from './traffic-routing.ts';

const common = {
  maxUnavailable: intOrString.describe('How many pods, or what percentage, may be missing during an update.'),
  scaleDownDelaySeconds: int32.describe('How long the old version keeps its pods after losing its traffic.'),
  scaleDownDelayRevisionLimit: int32.describe('How many old versions may be in that delay at once.'),
  abortScaleDownDelaySeconds: int32.describe('How long an aborted version keeps its pods. 0 is for ever.'),
  antiAffinity: z
    .strictObject({
      preferredDuringSchedulingIgnoredDuringExecution: z.strictObject({ weight: int32 }),
      requiredDuringSchedulingIgnoredDuringExecution: z.strictObject({}),
    })
    .partial()
    .describe('Keeps new pods off the nodes that run stable ones.'),
};

export const canaryStrategy = z
  .strictObject({
    ...common,
    steps: z.array(canaryStep).describe('What each update goes through, in order.'),
    maxSurge: intOrString.describe('How many pods, or what percentage, may be extra during an update.'),
    canaryService: z.string().describe('A Service to keep pointed at the canary.'),
    stableService: z.string().describe('A Service to keep pointed at the stable version.'),
    pingPong: z
      .strictObject({ pingService: z.string(), pongService: z.string() })
      .describe('Two Services that take turns at being stable.'),
    trafficRouting: trafficRouting.describe('The routers that split traffic. With none, pod counts do.'),
    analysis: rolloutAnalysis
      .extend({ startingStep: int32.describe('The index of the step at which it starts.') })
      .partial()
      .describe('Runs beside the steps, and aborts the update if it fails.'),
    canaryMetadata: labelsAndAnnotations.describe('On pods for as long as they are the canary.'),
    stableMetadata: labelsAndAnnotations.describe('On pods for as long as they are stable.'),
    dynamicStableScale: z.boolean().describe('Shrinks the stable version as its traffic falls.'),
    minPodsPerReplicaSet: int32.describe('The fewest pods for a version that a router sends traffic to.'),
    replicaProgressThreshold: z
      .strictObject({ type: z.string().describe('Percent or Pods.'), value: int32 })
      .describe('How much of the canary must be available for a step to end.'),
  })
  .partial();

export const blueGreenStrategy = z
  .strictObject({
    ...common,
    previewService: z.string().describe('A Service to keep pointed at the newest version.'),
    previewReplicaCount: int32.describe('The size of the new version until it is promoted.'),
    autoPromotionEnabled: z.boolean().describe('False waits for a promote command.'),
    autoPromotionSeconds: int32.describe('How long to wait before promoting unasked.'),
    prePromotionAnalysis: rolloutAnalysis.describe('Must pass before traffic moves.'),
    postPromotionAnalysis: rolloutAnalysis.describe('Must pass after traffic moves, or it moves back.'),
    previewMetadata: labelsAndAnnotations.describe('On pods for as long as they are the preview.'),
    activeMetadata: labelsAndAnnotations.describe('On pods for as long as they are active.'),
  })
  .partial()
  .extend({ activeService: z.string().describe('The Service that carries production traffic.') });

export type CanaryStrategy = z.infer<typeof canaryStrategy>;
export type BlueGreenStrategy = z.infer<typeof blueGreenStrategy>;
