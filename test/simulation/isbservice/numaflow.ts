import { riderKinds } from '../../../shared/api/numaplane/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { controllerOf, refTo } from '../../../shared/kube/object.ts';
import { type Move, partOf, type Sight, watched } from '../../support/numaflow/moves.ts';
import { nextDeadline, nextMoves } from '../../support/numaflow/rules.ts';
import type { World } from '../model/world.ts';

const OWNED = [...Object.values(watched), ...Object.values(riderKinds)];

/** The stand-in for Numaflow, with the StatefulSet controller, a kubelet and the garbage collector. Each acts up to `lagMs` late. */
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

  function reportOn(servers: any, updatedReplicas: number): void {
    const { namespace, name, generation } = servers.metadata;
    if (store.get(refTo(kinds.statefulSet, servers))?.metadata.generation !== generation) return;
    const pod =
      store.get({ kind: kinds.pod, namespace, name: `${name}-0` }) ??
      store.create(kinds.pod, {
        metadata: partOf(kinds.statefulSet, servers, `${name}-0`, {}),
        spec: servers.spec.template.spec,
      });
    const isReady = pod.metadata.annotations?.['sandbox.towpath.dev/ready'] !== 'false';
    const readyReplicas = isReady ? updatedReplicas : 0;
    store.setStatus(kinds.statefulSet, servers, {
      observedGeneration: generation,
      updatedReplicas,
      readyReplicas,
    });
  }

  function rollOut(servers: any): void {
    clock.after(clock.upTo(lagMs), () => {
      reportOn(servers, 0);
      clock.after(clock.upTo(3 * lagMs), () => reportOn(servers, 1));
    });
  }

  function runPod(pod: any): void {
    const { kind, name } = controllerOf(pod)!;
    if (!store.get(refTo(kinds.pod, pod))) return;
    if (kind === kinds.statefulSet.kind) {
      const servers = store.get({ kind: kinds.statefulSet, namespace: pod.metadata.namespace, name });
      if (servers?.status?.observedGeneration === servers?.metadata.generation && servers)
        reportOn(servers, servers.status.updatedReplicas);
      return;
    }
    const crashes = pod.spec.initContainers?.[0].image.endsWith(':failing');
    store.setStatus(kinds.pod, pod, {
      phase: 'Running',
      conditions: [{ type: 'Ready', status: crashes ? 'False' : 'True' }],
      initContainerStatuses: crashes ? [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }] : [],
    });
  }

  function collect(): void {
    const uids = new Set(
      Object.values(watched).flatMap((kind) => store.all(kind).map(({ metadata }) => metadata.uid)),
    );
    for (const kind of OWNED) {
      for (const object of store.all(kind)) {
        const owner = controllerOf(object);
        if (owner && !owner.apiVersion.startsWith('numaplane') && !uids.has(owner.uid))
          store.delete(refTo(kind, object));
      }
    }
  }

  nudge();
  store.listeners.push(({ kind, before, after }) => {
    if (!OWNED.some((each) => each.kind === kind.kind)) return;
    nudge();
    if (!after && kind !== kinds.pod) clock.after(1, collect);
    else if (after && kind === kinds.pod) clock.after(1, () => runPod(after));
    else if (kind === kinds.statefulSet && after.metadata.generation !== before?.metadata.generation)
      rollOut(after);
  });
}
