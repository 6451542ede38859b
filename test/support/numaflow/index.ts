import { setTimeout as sleep } from 'node:timers/promises';
import { numaflowKinds } from '../../../shared/api/numaplane/kinds.ts';
import type { Kube } from '../../../shared/kube/api.ts';
import { hasStatus } from '../../../shared/kube/errors.ts';
import { type Kind, type NewObject, refTo } from '../../../shared/kube/object.ts';
import { schemalessCrd } from '../schemaless-crd.ts';
import { type Move, type Sight, watched } from './moves.ts';
import { nextMoves } from './rules.ts';

const open = (properties: object, more?: object) => ({
  type: 'object',
  'x-kubernetes-preserve-unknown-fields': true,
  properties,
  ...more,
});
const number = (value: number) => ({ type: 'integer', default: value });

/** A few of the defaults that Numaflow's full CRDs fill in. */
const SPECS: Record<string, object> = {
  InterStepBufferService: open({ jetstream: open({ replicas: number(3) }) }),
  Pipeline: open({
    lifecycle: open(
      { desiredPhase: { type: 'string', default: 'Running' }, pauseGracePeriodSeconds: number(30) },
      { default: {} },
    ),
    limits: open({ readBatchSize: number(500) }, { default: {} }),
  }),
};

export function crdWithStatus(kind: Kind): NewObject {
  const crd: any = schemalessCrd(kind);
  crd.spec.versions[0].subresources = { status: {} };
  crd.spec.versions[0].schema.openAPIV3Schema = open({ spec: SPECS[kind.kind] ?? open({}) });
  return crd;
}

/** For the sandbox's `crds`. */
export const numaflowCrds = Object.values(numaflowKinds).map(crdWithStatus);

/**
 * Stands in for Numaflow's controller in every namespace, by default with every rule. It carries on after a fault,
 * and `stop` then throws the first.
 */
export function startNumaflow(
  kube: Kube,
  { pollMs = 250, rules = nextMoves } = {},
): { stop(): Promise<void> } {
  const faults: unknown[] = [];
  const stopping = new AbortController();
  const running = (async () => {
    while (!stopping.signal.aborted) {
      await step(kube, rules).catch((error) => faults.push(error));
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

async function step(kube: Kube, rules: typeof nextMoves): Promise<void> {
  const lists = Object.entries(watched).map(async ([name, kind]) => [name, await kube.list(kind)]);
  const moves = rules(Object.fromEntries(await Promise.all(lists)) as Sight, new Date());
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
