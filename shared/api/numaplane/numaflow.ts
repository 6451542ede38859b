import { z } from 'zod';
import type { KubeObject } from '../../kube/object.ts';
import type { Condition } from '../core.ts';
import { freeForm, int32 } from '../fields.ts';

// The fields of Numaflow's kinds that an upgrade depends on. All others pass through unchecked.

const count = int32.min(0);

export const objectName = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/, 'must be the name of an object');

const servers = z.looseObject({ version: z.string(), replicas: count, persistence: freeForm }).partial();

export const serviceSpec = z
  .looseObject({
    jetstream: servers,
    redis: z.looseObject({ native: servers, external: freeForm }).partial(),
  })
  .partial()
  .refine(({ jetstream, redis }) => jetstream ?? redis, 'needs jetstream or redis');

export const scale = z.looseObject({ min: count, max: count, disabled: z.boolean() }).partial();

const ordered = z.looseObject({ enabled: z.boolean().optional() }).optional();

const groupBy = z.looseObject({ keyed: z.boolean(), storage: freeForm }).partial();

const vertex = z.looseObject({
  name: objectName,
  source: freeForm.optional(),
  udf: z.looseObject({ groupBy: groupBy.optional() }).optional(),
  scale: scale.optional(),
  partitions: count.optional(),
  ordered,
});

export const pipelineSpec = z.looseObject({
  interStepBufferServiceName: objectName.or(z.literal('')).optional(),
  vertices: z
    .array(vertex)
    .min(1)
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, 'two have the same name'),
  ordered,
  lifecycle: z
    .looseObject({ desiredPhase: z.enum(['', 'Running', 'Paused']), pauseGracePeriodSeconds: count })
    .partial()
    .optional(),
});

export type PipelineSpec = z.infer<typeof pipelineSpec>;
export type VertexSpec = z.infer<typeof vertex>;
export type Scale = z.infer<typeof scale>;

export interface NumaflowObject extends KubeObject {
  spec: Record<string, unknown>;
  status?: {
    phase?: string;
    message?: string;
    observedGeneration?: number;
    conditions?: Condition[];
    drainedOnPause?: boolean;
  };
}

export interface Pipeline extends NumaflowObject {
  spec: PipelineSpec;
}

export interface Vertex extends KubeObject {
  spec: VertexSpec & { replicas?: number; lifecycle?: { desiredPhase?: string } };
  status?: NumaflowObject['status'] & { desiredReplicas?: number; readyReplicas?: number };
}

export interface ServiceStatefulSet extends KubeObject {
  spec: { replicas?: number };
  status?: { observedGeneration?: number; updatedReplicas?: number };
}

export const isObserved = ({ metadata, status }: NumaflowObject | ServiceStatefulSet): boolean =>
  (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
