import { z } from 'zod';
import type { Definition } from '../definition.ts';
import { int32, objectMeta, strings } from '../fields.ts';
import { shipperKinds } from './kinds.ts';

/** Holds a Secret for each Cluster, of the same name. */
export const CREDENTIALS_NAMESPACE = 'shipper-system';

/** On such a Secret, with a client certificate. */
export const SKIP_TLS_ANNOTATION = 'shipper.booking.com/cluster-secret.insecure-tls-skip-verify';

/** On a Cluster, to sign in through IAM and not with a Secret. */
export const eksAnnotations = {
  name: 'towpath.dev/eks-cluster',
  region: 'towpath.dev/eks-region',
  role: 'towpath.dev/eks-role',
} as const;

export const clusterSchema = z.object({
  metadata: objectMeta,
  spec: z.object({
    region: z.string(),
    apiMaster: z.string(),
    capabilities: strings.optional(),
    scheduler: z
      .object({ unschedulable: z.boolean(), weight: int32, identity: z.string() })
      .partial()
      .optional(),
  }),
  status: z.object({ inService: z.boolean().optional() }).optional(),
});

export type Cluster = z.infer<typeof clusterSchema>;

export const clusterDefinition: Definition = {
  kind: shipperKinds.cluster,
  schema: clusterSchema,
  shortNames: ['cl'],
  subresources: {},
  columns: [
    { name: 'Region', type: 'string', jsonPath: '.spec.region' },
    { name: 'Server', type: 'string', jsonPath: '.spec.apiMaster' },
    { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
  ],
};
