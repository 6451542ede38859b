import type { Definition } from '../definition.ts';
import { numaplaneKinds } from './kinds.ts';
import { pipelineRolloutSchema } from './pipeline-rollout.ts';
import { serviceRolloutSchema } from './service-rollout.ts';

const common: Omit<Definition, 'kind' | 'schema'> = {
  shortNames: [],
  subresources: { status: {} },
  columns: [
    { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
    { name: 'Phase', type: 'string', jsonPath: '.status.phase' },
    { name: 'Upgrade In Progress', type: 'string', jsonPath: '.status.upgradeInProgress' },
  ],
};

export const numaplaneDefinitions: Definition[] = [
  { kind: numaplaneKinds.serviceRollout, schema: serviceRolloutSchema, ...common },
  { kind: numaplaneKinds.pipelineRollout, schema: pipelineRolloutSchema, ...common },
];
