import { z } from 'zod';
import { controllerOf, type NewMeta } from '../../kube/object.ts';
import { kusionAnnotations } from './names.ts';

const schema = z.object({
  kind: z.string().optional(),
  rollout: z.string().optional(),
  rolloutID: z.string(),
});

export type Stage = { batch: { currentBatchIndex: number } } | { canary: object };

/** The annotation that says which run is at work on an object. */
export function progressingInfo(run: { metadata: NewMeta }, stage: Stage): Record<string, string> {
  const owner = controllerOf(run);
  const info = { kind: owner?.kind, rollout: owner?.name, rolloutID: run.metadata.name, ...stage };
  return { [kusionAnnotations.progressingInfo]: JSON.stringify(info) };
}

export function progressingInfoOf({ annotations }: NewMeta): z.infer<typeof schema> | undefined {
  try {
    return schema.parse(JSON.parse(annotations?.[kusionAnnotations.progressingInfo] ?? ''));
  } catch {
    return undefined;
  }
}
