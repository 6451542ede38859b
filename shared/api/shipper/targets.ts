import { z } from 'zod';
import { freeForm, int32, int64, objectMeta, strings } from '../fields.ts';
import { conditions } from './condition.ts';
import { chartSchema, percent, weight } from './environment.ts';

const inCluster = z.object({ name: z.string(), conditions });

export const installationTargetSchema = z.object({
  metadata: objectMeta,
  spec: z.object({
    clusters: strings,
    canOverride: z.boolean(),
    chart: chartSchema.optional(),
    values: freeForm.optional(),
  }),
  status: z.object({ conditions, clusters: z.array(inCluster).optional() }).optional(),
});

const sadPod = z.object({
  name: z.string(),
  condition: freeForm.optional(),
  containers: z.array(freeForm).optional(),
  initContainers: z.array(freeForm).optional(),
});

const containerState = z.object({
  type: z.string(),
  reason: z.string().optional(),
  count: int32,
  example: z.object({ pod: z.string(), message: z.string().optional() }),
});

const report = z.object({
  owner: z.object({ name: z.string() }),
  breakdown: z
    .array(
      z.object({
        type: z.string(),
        status: z.string(),
        reason: z.string().optional(),
        count: int32,
        containers: z.array(z.object({ name: z.string(), states: z.array(containerState) })).optional(),
      }),
    )
    .optional(),
});

const clusterCapacity = inCluster.extend({
  availableReplicas: int32.optional(),
  achievedPercent: int32.optional(),
  sadPods: z.array(sadPod).optional(),
  reports: z.array(report).optional(),
});

export const capacityTargetSchema = z.object({
  metadata: objectMeta,
  spec: z.object({
    clusters: z.array(z.object({ name: z.string(), percent, totalReplicaCount: int32.optional() })),
  }),
  status: z
    .object({ observedGeneration: int64, conditions, clusters: z.array(clusterCapacity) })
    .partial()
    .optional(),
});

export const trafficTargetSchema = z.object({
  metadata: objectMeta,
  spec: z.object({ clusters: z.array(z.object({ name: z.string(), weight })) }),
  status: z
    .object({
      observedGeneration: int64,
      conditions,
      clusters: z.array(inCluster.extend({ achievedTraffic: int64.optional() })),
    })
    .partial()
    .optional(),
});

export type InstallationTarget = z.infer<typeof installationTargetSchema>;
export type CapacityTarget = z.infer<typeof capacityTargetSchema>;
export type TrafficTarget = z.infer<typeof trafficTargetSchema>;
export type ClusterCapacity = z.infer<typeof clusterCapacity>;
