import { ConnectionError, KubeError } from '../../shared/kube/errors.ts';
import { UNREACHABLE } from './model/member.ts';
import type { World } from './model/world.ts';

/** Has every create of one kind, or of any, get this HTTP status. With 0 there is no answer. */
export function refuseCreates(world: World, status: number, only?: string): void {
  world.admission = (target, cluster) => {
    const { store } = cluster === undefined ? world : world.members.get(cluster)!;
    if (!store.get(target) && (!only || target.kind.kind === only)) refuse(status);
  };
}

/** The same for one kind's reads, or for its dry runs. */
export function refuseReads(world: World, status: number, only: string, dryRuns = false): void {
  world.onRead = ({ kind }, isDryRun = false) => {
    if (kind === only && isDryRun === dryRuns) refuse(status);
  };
}

export function liftRefusals(world: World): void {
  world.admission = world.onRead = undefined;
}

function refuse(status: number): never {
  throw status ? new KubeError(status, 'a policy says no') : new ConnectionError(UNREACHABLE);
}
