import { type Kind, type KubeObject, refTo } from '../../shared/kube/object.ts';
import type { Order } from './api.ts';

/** Puts `value` at `path` whole. A merge would keep what has been added there since. */
export function replace(kind: Kind, object: KubeObject, path: string, value: unknown, effect: string): Order {
  const { uid, generation = 0 } = object.metadata;
  const operations = [{ op: 'replace', path, value } as const];
  return {
    effect,
    writes: [
      { op: 'edit', target: refTo(kind, object), operations, guard: { uid, generation }, reason: effect },
    ],
  };
}
