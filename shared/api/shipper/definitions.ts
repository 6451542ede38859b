import type { Definition } from '../definition.ts';
import { applicationSchema } from './application.ts';
import { clusterDefinition } from './cluster.ts';
import { shipperKinds } from './kinds.ts';
import { releaseAnnotations } from './names.ts';
import { releaseSchema } from './release.ts';
import { rolloutBlockDefinition } from './rollout-block.ts';
import { capacityTargetSchema, installationTargetSchema, trafficTargetSchema } from './targets.ts';

type Column = Definition['columns'][number];

const age: Column = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' };

const ofCondition = (name: string, type: string, field = 'status'): Column => ({
  name,
  type: 'string',
  jsonPath: `.status.conditions[?(@.type=="${type}")].${field}`,
});

const targetColumns = [
  ofCondition('Operational', 'Operational'),
  ofCondition('Ready', 'Ready'),
  ofCondition('Message', 'Ready', 'message'),
  age,
];

export const shipperDefinitions: Definition[] = [
  {
    kind: shipperKinds.application,
    schema: applicationSchema,
    shortNames: ['app'],
    subresources: {},
    columns: [
      { name: 'Latest Release', type: 'string', jsonPath: '.status.history[-1:]' },
      ofCondition('Rolling Out', 'RollingOut'),
      ofCondition('Message', 'RollingOut', 'message'),
      age,
    ],
  },
  {
    kind: shipperKinds.release,
    schema: releaseSchema,
    shortNames: ['rel'],
    subresources: {},
    columns: [
      { name: 'Target', type: 'integer', jsonPath: '.spec.targetStep' },
      { name: 'Achieved', type: 'string', jsonPath: '.status.achievedStep.name' },
      ofCondition('Complete', 'Complete'),
      {
        name: 'Clusters',
        type: 'string',
        jsonPath: `.metadata.annotations.${releaseAnnotations.clusters.replaceAll('.', '\\.')}`,
      },
      age,
    ],
  },
  {
    kind: shipperKinds.installationTarget,
    schema: installationTargetSchema,
    shortNames: ['it'],
    subresources: {},
    columns: targetColumns,
  },
  {
    kind: shipperKinds.capacityTarget,
    schema: capacityTargetSchema,
    shortNames: ['ct'],
    subresources: { status: {} },
    columns: targetColumns,
  },
  {
    kind: shipperKinds.trafficTarget,
    schema: trafficTargetSchema,
    shortNames: ['tt'],
    subresources: { status: {} },
    columns: targetColumns,
  },
  clusterDefinition,
  rolloutBlockDefinition,
];
