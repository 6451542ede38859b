import { z } from 'zod';
import { int64 } from '../fields.ts';
import { conditions, header, workloadName, workloadRef } from './fields.ts';

const objectRef = z.object({
  apiVersion: z.string().optional(),
  kind: z.string().optional(),
  name: z.string(),
});

export const topologySchema = z
  .object({
    ...header,
    spec: z
      .object({
        workloadRef,
        trafficType: z.string().describe('InCluster.'),
        backend: objectRef.describe('A Service.'),
        routes: z.array(objectRef.describe('An HTTPRoute, the default, or an Ingress.')).optional(),
      })
      .optional(),
    status: z
      .object({
        topologies: z.array(
          z.object({ workloadRef: workloadName, backendRoutingName: z.string() }).partial(),
        ),
        conditions,
        observedGeneration: int64,
      })
      .partial()
      .optional(),
  })
  .describe('Says how requests reach some workloads, so that a canary can be given a share of them.');

export type Topology = z.infer<typeof topologySchema>;
