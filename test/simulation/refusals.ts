import { ConnectionError, KubeError } from '../../shared/kube/errors.ts';
import { UNREACHABLE } from './model/member.ts';
import type { World } from './model/world.ts';

/** Has every create of one kind, or of any, get this HTTP status. With 0 there is no answer. */
export function refuseCreates(world: World, status: number, only?: string): void {
  world.admission = (target, cluster) => {
    const { store } = cluster === undefined ? world : world.members.get(cluster)!;
    if (store.get(target) || (only && target.kind.kind !== only)) return;
    throw status ? new KubeError(status, 'a policy says no') : new ConnectionError(UNREACHABLE);
  };
}
