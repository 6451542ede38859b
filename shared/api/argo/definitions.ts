import type { Definition } from '../definition.ts';
import { analysisRunSchema, analysisTemplateSchema } from './analysis.ts';
import { experimentSchema } from './experiment.ts';
import { argoKinds } from './kinds.ts';
import { rolloutSchema } from './rollout.ts';

const age = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' } as const;

export const argoDefinitions: Definition[] = [
  {
    kind: argoKinds.rollout,
    schema: rolloutSchema,
    shortNames: ['ro'],
    subresources: {
      status: {},
      scale: {
        specReplicasPath: '.spec.replicas',
        statusReplicasPath: '.status.HPAReplicas',
        labelSelectorPath: '.status.selector',
      },
    },
    columns: [
      { name: 'Desired', type: 'integer', jsonPath: '.spec.replicas' },
      { name: 'Current', type: 'integer', jsonPath: '.status.replicas' },
      { name: 'Up-to-date', type: 'integer', jsonPath: '.status.updatedReplicas' },
      { name: 'Available', type: 'integer', jsonPath: '.status.availableReplicas' },
      age,
    ],
  },
  {
    kind: argoKinds.experiment,
    schema: experimentSchema,
    shortNames: ['exp'],
    subresources: {},
    columns: [{ name: 'Status', type: 'string', jsonPath: '.status.phase' }, age],
  },
  {
    kind: argoKinds.analysisRun,
    schema: analysisRunSchema,
    shortNames: ['ar'],
    subresources: {},
    columns: [{ name: 'Status', type: 'string', jsonPath: '.status.phase' }, age],
  },
  {
    kind: argoKinds.analysisTemplate,
    schema: analysisTemplateSchema,
    shortNames: ['at'],
    subresources: {},
    columns: [age],
  },
  {
    kind: argoKinds.clusterAnalysisTemplate,
    schema: analysisTemplateSchema,
    shortNames: ['cat'],
    subresources: {},
    columns: [age],
  },
];
