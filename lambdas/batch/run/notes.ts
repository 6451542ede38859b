// What a run remembers of its canary, in its annotations.
import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { apiVersionOf } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { patch } from '../../../shared/plan/writes.ts';
import { settlingAcross } from '../../../shared/traffic/cluster-settling.ts';
import { type Settling, sightingsNote } from '../../../shared/traffic/settling.ts';
import { find } from '../estate.ts';
import type { RunView } from '../snapshot.ts';
import { factsOf } from '../traffic/facts.ts';
import { routers } from '../traffic/routers.ts';
import { labelledPods, type CanarySite } from '../traffic/site.ts';
import { isOnTrial } from './canary.ts';
import { footprintNote, footprintOf } from './footprint.ts';
import type { Pass } from './pass.ts';

const DEFAULT_SETTLE_SECONDS = Math.max(...routers.map(({ settleSeconds }) => settleSeconds));

/** With the sightings brought up to date. */
export function settlingOf({ run, estate }: RunView, sites: CanarySite[], now: Date): Settling {
  const facts = Object.fromEntries(sites.flatMap((site) => Object.entries(factsOf(site))));
  const unreachable = [...(estate?.unreachable.keys() ?? [])];
  return settlingAcross(run.metadata, { facts, unreachable }, DEFAULT_SETTLE_SECONDS, now);
}

/** It goes before any move, or a fact that a move makes true again would seem to have held all along. */
export function saveNotes(pass: Pass): Write[] {
  const annotations = { ...sightingsNote(pass.settling.sightings), ...canaryNote(pass) };
  if (!pass.run.metadata.annotations && !Object.values(annotations).some(Boolean)) return [];
  const reason = `note how the canary of run ${pass.run.metadata.name} stands`;
  return patch(kusionKinds.run, pass.run, { metadata: { annotations } }, { reason });
}

/** A cluster is recorded before anything is put there, and until it is seen to be empty. */
function canaryNote(pass: Pass): Record<string, string | null> {
  const { run, estate, sites, status } = pass;
  if (!estate) return {};
  const record = status.canaryStatus ?? {};
  const isWanted =
    !status.phase?.startsWith('Cancel') && (record.state === 'Running' || isOnTrial(pass, record));
  const targets = (isWanted ? (run.spec?.canary?.targets ?? []) : []).flatMap(
    (each) => find(estate, each) ?? [],
  );
  const isUsed = (site: CanarySite) =>
    site.copies.length + site.forked.length + labelledPods(site).length > 0 ||
    targets.some(({ cluster }) => cluster === site.cluster);
  const clusters = new Map([
    ...[...(footprintOf(run)?.clusters ?? [])].filter(([cluster]) => estate.unreachable.has(cluster)),
    ...sites.filter(isUsed).map(({ cluster, forked }): [string, string[]] => [cluster, forked]),
  ]);
  const { kind } = estate.accessor;
  return footprintNote({ type: { apiVersion: apiVersionOf(kind), kind: kind.kind }, clusters });
}
