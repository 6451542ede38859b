import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { otherController } from '../../shared/delivery/rival.ts';
import type { Rollout } from '../../shared/api/argo/rollout.ts';
import type { EndpointSlice } from '../../shared/api/core.ts';
import { parsedRollout } from '../../shared/catalog/rollout-references.ts';
import type { Reads } from '../../shared/kube/api.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { type ObjectSet, readAll } from '../../shared/kube/object-set.ts';
import type { Rival } from '../../shared/kube/rival.ts';
import type { Key } from '../../shared/plan/key.ts';
import { coversNamespace, inScope } from '../../shared/plan/scope.ts';
import type { Settings } from '../../shared/plan/settings.ts';
import {
  heldKinds,
  type Holding,
  holdingId,
  holdingsNamedBy,
  holdingsOn,
} from '../../shared/traffic/holdings.ts';

export type Snapshot = { state: 'nothing-to-release' } | { state: 'contested'; rival: Rival } | Leftovers;

export interface Leftovers {
  state: 'leftovers';
  key: Key;
  /** Absent when it has been deleted. */
  rollout?: Rollout;
  /** What it holds and no longer names. */
  holdings: Holding[];
  objects: ObjectSet;
  /** By `holdingId`, what the namespace's Rollouts name. Read only if this one still exists. */
  named: string[];
  /** The Services that have a ready endpoint. Read only if an ALB action is left over. */
  serving: string[];
}

const nothing: Snapshot = { state: 'nothing-to-release' };

export async function observe(key: Key, reads: Reads, settings: Settings): Promise<Snapshot> {
  const { namespace, name } = key;
  if (!coversNamespace(settings.scope, namespace)) return nothing;
  // Before the Rollout, or what it took up between the two reads would look left over.
  const held = await readHeld(key, reads);
  if (held.length === 0) return nothing;

  const object = await reads.get({ kind: argoKinds.rollout, namespace, name });
  const rollout = object && parsedRollout(object);
  if (object && !(rollout && inScope(settings.scope, argoKinds.rollout, object))) return nothing;
  const kept = idsNamedBy(rollout);
  const holdings = held.filter((holding) => !kept.includes(holdingId(holding)));
  if (holdings.length === 0) return nothing;

  const rival = await otherController(reads, settings);
  if (rival) return { state: 'contested', rival };
  const refs = holdings.map((holding) => ({ kind: holding.kind, namespace, name: holding.name }));
  const [objects, rollouts, serving] = await Promise.all([
    readAll(reads, refs),
    rollout ? reads.list(argoKinds.rollout, { namespace }) : [],
    holdings.some((holding) => holding.key) ? readServing(namespace, reads) : [],
  ]);
  const named = rollouts.map(parsedRollout).flatMap(idsNamedBy);
  return { state: 'leftovers', key, rollout, holdings, objects, named, serving };
}

const idsNamedBy = (rollout: Rollout | undefined) => (rollout ? holdingsNamedBy(rollout).map(holdingId) : []);

async function readHeld({ namespace, name }: Key, reads: Reads): Promise<Holding[]> {
  const lists = heldKinds.map(async (kind) => {
    const objects = await reads.list(kind, { namespace, metadataOnly: true });
    return objects.flatMap(({ metadata }) => holdingsOn(kind, metadata));
  });
  return (await Promise.all(lists)).flat().filter(({ rollout }) => rollout === name);
}

async function readServing(namespace: string, reads: Reads): Promise<string[]> {
  const slices = await reads.list<EndpointSlice>(kinds.endpointSlice, { namespace });
  return slices
    .filter(({ endpoints }) => endpoints?.some(({ conditions }) => conditions?.ready !== false))
    .flatMap(({ metadata }) => metadata.labels?.['kubernetes.io/service-name'] ?? []);
}
