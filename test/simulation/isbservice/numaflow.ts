import { riderKinds } from '../../../shared/api/numaplane/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { controllerOf, refTo } from '../../../shared/kube/object.ts';
import { type Move, nextDeadline, nextMoves, type Sight, watched } from '../../support/numaflow/rules.ts';
import type { World } from '../model/world.ts';

const OWNED = [...Object.values(watched), ...Object.values(riderKinds)];

/** The stand-in for Numaflow, with the StatefulSet controller and the garbage collector. Each acts up to `lagMs` late. */
export function addNumaflow({ store, clock }: World, lagMs: number): void {
  let isDue = false;
  let alarmAt = 0;

  function step(): void {
    isDue = false;
    const sight = Object.fromEntries(
      Object.entries(watched).map(([name, kind]) => [name, store.all(kind)]),
    ) as Sight;
    for (const move of nextMoves(sight, new Date(clock.now))) make(move);
    const deadline = nextDeadline(sight);
    if (deadline === Infinity || deadline === alarmAt) return;
    alarmAt = deadline;
    clock.after(Math.max(deadline - clock.now, 0), nudge);
  }

  function nudge(): void {
    if (!isDue) clock.after(clock.upTo(lagMs), step);
    isDue = true;
  }

  function make(move: Move): void {
    const ref = refTo(move.kind, move.object);
    const exists = store.get(ref);
    if (move.op === 'create' && !exists) store.create(move.kind, move.object);
    else if (move.op === 'patch' && exists) store.merge(ref, move.patch, move.subresource);
    else if (move.op === 'delete' && exists) store.delete(ref);
  }

  function rollOut(servers: any): void {
    const report = (pods: number) => {
      const { generation } = servers.metadata;
      if (store.get(refTo(kinds.statefulSet, servers))?.metadata.generation !== generation) return;
      store.setStatus(kinds.statefulSet, servers, {
        observedGeneration: generation,
        updatedReplicas: pods,
        readyReplicas: pods,
      });
    };
    clock.after(clock.upTo(lagMs), () => {
      report(0);
      clock.after(clock.upTo(3 * lagMs), () => report(1));
    });
  }

  function collect(): void {
    const uids = new Set(
      Object.values(watched).flatMap((kind) => store.all(kind).map(({ metadata }) => metadata.uid)),
    );
    for (const kind of OWNED) {
      for (const object of store.all(kind)) {
        const owner = controllerOf(object);
        if (owner?.apiVersion.startsWith('numaflow') && !uids.has(owner.uid))
          store.delete(refTo(kind, object));
      }
    }
  }

  store.listeners.push(({ kind, before, after }) => {
    if (!OWNED.some((each) => each.kind === kind.kind)) return;
    nudge();
    if (!after && kind !== kinds.pod) clock.after(1, collect);
    else if (kind === kinds.statefulSet && after.metadata.generation !== before?.metadata.generation)
      rollOut(after);
  });
}
