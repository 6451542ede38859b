import type { Definition } from '../definition.ts';
import { kusionKinds } from './kinds.ts';
import { rolloutSchema } from './rollout.ts';
import { runSchema } from './run.ts';
import { strategySchema } from './strategy.ts';
import { topologySchema } from './topology.ts';

const age = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' } as const;
const text = (name: string, jsonPath: string) => ({ name, type: 'string', jsonPath }) as const;
const condition = (type: string) => text(type, `.status.conditions[?(@.type=="${type}")].status`);

export const kusionDefinitions: Definition[] = [
  {
    kind: kusionKinds.rollout,
    schema: rolloutSchema,
    shortNames: ['ro'],
    subresources: { status: {} },
    columns: [condition('Available'), text('Phase', '.status.phase'), text('Run', '.status.rolloutID'), age],
  },
  {
    kind: kusionKinds.strategy,
    schema: strategySchema,
    shortNames: ['ros'],
    subresources: {},
    columns: [age],
  },
  {
    kind: kusionKinds.run,
    schema: runSchema,
    shortNames: ['ror'],
    subresources: { status: {} },
    columns: [
      text('Phase', '.status.phase'),
      text('Canary', '.status.canaryStatus.state'),
      { name: 'Batch', type: 'integer', jsonPath: '.status.batchStatus.currentBatchIndex' },
      text('State', '.status.batchStatus.currentBatchState'),
      text('Error', '.status.error.reason'),
      age,
    ],
  },
  {
    kind: kusionKinds.topology,
    schema: topologySchema,
    shortNames: ['ttopo'],
    subresources: { status: {} },
    columns: [condition('Ready'), text('Backend', '.spec.backend.name'), age],
  },
];
