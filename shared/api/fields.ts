import { z } from 'zod';
import type { Meta } from '../kube/object.ts';

// The value types that Kubernetes APIs share. What `meta` holds goes into the generated CRDs.

export const int32 = z.int32().meta({ format: 'int32' });
export const int64 = z.int().meta({ format: 'int64' });
export const time = z.iso.datetime({ offset: true });
export const strings = z.array(z.string());
export const stringMap = z.record(z.string(), z.string());

/** An object whose fields are somebody else's business. */
export const freeForm = z.record(z.string(), z.unknown());

export const intOrString = z
  .union([int32, z.string()], { error: 'expected a 32-bit integer or a string' })
  .meta({ 'x-kubernetes-int-or-string': true });

export const labelsAndAnnotations = z.strictObject({ labels: stringMap, annotations: stringMap }).partial();

export const labelSelector = z
  .strictObject({
    matchLabels: stringMap,
    matchExpressions: z.array(
      z.strictObject({
        key: z.string(),
        operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
        values: strings.optional(),
      }),
    ),
  })
  .partial()
  .meta({ 'x-kubernetes-map-type': 'atomic' });

/** The API server checks the pod spec when a ReplicaSet is made from it, so any Kubernetes version's will do. */
export const podTemplate = z
  .object({
    metadata: z.object(labelsAndAnnotations.shape).meta({ 'x-kubernetes-preserve-unknown-fields': true }),
    spec: freeForm,
  })
  .partial();

/** Passed through whole: the API server owns its shape. */
export const objectMeta = z
  .custom<Meta>((value) => typeof value === 'object' && value !== null)
  .meta({ type: 'object' });
