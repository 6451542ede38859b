import { goJson } from '../../shared/api/go-json.ts';
import { shortHash } from '../../shared/delivery/names.ts';
import { fields, type KubeObject } from '../../shared/kube/object.ts';
import type { Edition } from '../../shared/plan/controller.ts';

/** Leaves out how many pods run, and whether they are paused. No policy holds a change to those. */
export const withoutSizes = (spec: unknown): object =>
  JSON.parse(JSON.stringify(spec ?? {}), function (this: object, key, value: unknown) {
    const isSize = key === 'replicas' || key === 'scale' || (key === 'lifecycle' && 'vertices' in this);
    return isSize ? undefined : (value ?? undefined);
  }) as object;

/** What a rollout of either kind asks to release. How it is to be released is no part of that. */
export function editionOf({ spec }: KubeObject): Edition {
  const content = shortHash(
    goJson(withoutSizes(fields(spec, ['interStepBufferService', 'pipeline', 'riders']))),
  );
  return { id: content, content };
}
