import type { z } from 'zod';
import type { Kind } from '../kube/object.ts';

/** What it takes to serve one custom kind. */
export interface Definition {
  kind: Kind;
  schema: z.ZodType;
  shortNames: string[];
  subresources: {
    status?: Record<string, never>;
    scale?: { specReplicasPath: string; statusReplicasPath: string; labelSelectorPath: string };
  };
  /** What `kubectl get` prints after the name. */
  columns: { name: string; type: 'string' | 'integer' | 'date'; jsonPath: string }[];
}
