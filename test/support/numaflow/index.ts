import { setTimeout as sleep } from 'node:timers/promises';
import { numaflowKinds } from '../../../shared/api/numaplane/kinds.ts';
import { numaflowLabels } from '../../../shared/api/numaplane/names.ts';
import type { Kube } from '../../../shared/kube/api.ts';
import { hasStatus } from '../../../shared/kube/errors.ts';
import { type NewObject, refTo } from '../../../shared/kube/object.ts';
import { schemalessCrd } from '../schemaless-crd.ts';
import { type Move, nextMoves, type Sight, watched } from './rules.ts';

/** For the sandbox's `crds`. */
export const numaflowCrds: NewObject[] = Object.values(numaflowKinds).map((kind) => {
  const crd: any = schemalessCrd(kind);
  crd.spec.versions[0].subresources = { status: {} };
  return crd;
});

/**
 * Stands in for Numaflow's controller in every namespace, by the rules in rules.ts. It carries on after a fault,
 * and `stop` then throws the first.
 */
export function startNumaflow(kube: Kube, { pollMs = 250 } = {}): { stop(): Promise<void> } {
  const faults: unknown[] = [];
  const stopping = new AbortController();
  const running = (async () => {
    while (!stopping.signal.aborted) {
      await step(kube).catch((error) => faults.push(error));
      await sleep(pollMs);
    }
  })();
  return {
    async stop() {
      stopping.abort();
      await running;
      if (faults.length > 0) throw faults[0];
    },
  };
}

async function step(kube: Kube): Promise<void> {
  const ofPods = { labelSelector: numaflowLabels.pipeline, metadataOnly: true };
  const lists = Object.entries(watched).map(async ([name, kind]) => [
    name,
    await kube.list(kind, name === 'pods' ? ofPods : {}),
  ]);
  const moves = nextMoves(Object.fromEntries(await Promise.all(lists)) as Sight, new Date());
  const namespaces = new Set(moves.map(({ object }) => object.metadata.namespace));
  await Promise.all(
    [...namespaces].map(async (namespace) => {
      for (const move of moves.filter(({ object }) => object.metadata.namespace === namespace)) {
        await send(kube, move).catch((error) => {
          // The object has gone, or is not yet gone, or its namespace is going or has no account yet.
          if (![403, 404, 409].some((status) => hasStatus(error, status))) throw error;
        });
      }
    }),
  );
}

function send(kube: Kube, move: Move): Promise<unknown> {
  const ref = refTo(move.kind, move.object);
  if (move.op === 'patch') return kube.mergePatch(ref, move.patch, move.subresource);
  return move.op === 'create' ? kube.create(move.kind, move.object) : kube.delete(ref);
}
