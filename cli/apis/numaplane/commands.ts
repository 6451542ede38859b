import { isDeepStrictEqual } from 'node:util';
import { type NumaSide, sides } from '../../../lambdas/isbservice/draft.ts';
import { isForced, type StoredNumaRollout } from '../../../lambdas/isbservice/summary.ts';
import { numaLabels } from '../../../shared/api/numaplane/names.ts';
import type { ServiceRolloutSpec } from '../../../shared/api/numaplane/service-rollout.ts';
import { PROGRESSIVE } from '../../../shared/api/numaplane/status.ts';
import { patch } from '../../../shared/plan/writes.ts';
import type { Command, Retreat, View } from '../api.ts';
import { replace } from '../orders.ts';
import { readFamily, readUsers } from './family.ts';

export const APPLY_OLD_SPEC = 'Apply the old spec again';

export const NOT_IN_NUMAPLANE = {
  retry: 'a failed trial stays until its spec changes. Apply another, or promote it',
  pause:
    "an upgrade cannot be paused. A RolloutBlock holds it, and a pipeline's lifecycle.desiredPhase stops its messages",
  resume: 'an upgrade cannot be paused',
  undo: `it keeps no earlier revisions. ${APPLY_OLD_SPEC}`,
};

export const promote =
  (side: NumaSide): Command<StoredNumaRollout> =>
  async (rollout, _request, { reads }) => {
    const { trial } = await readFamily(side, rollout, reads);
    if (!trial) return { refused: 'nothing is on trial' };
    if (isForced(trial)) return { already: 'a promotion is on its way' };
    const effect = `promotes ${trial.metadata.name}, whatever its assessment`;
    const changes = { metadata: { labels: { [numaLabels.forcePromote]: 'true' } } };
    return { effect, writes: patch(side.childKind, trial, changes, { reason: effect }) };
  };

/** An upgrade is called off by putting the old spec back, and the promoted service still has that. */
export const abortService: Command<StoredNumaRollout> = async (rollout, _request, { reads }) => {
  const { promoted, trial } = await readFamily(sides.service, rollout, reads);
  if (!promoted) return { refused: 'it has no promoted service to go back to' };
  const { name } = promoted.metadata;
  const { status, metadata } = rollout;
  const isSeen = status?.observedGeneration === metadata.generation;
  const isUnderWay = trial !== undefined || Boolean(status?.upgradeInProgress);
  if (isSeen && !isUnderWay) return { refused: 'no upgrade is under way' };

  const { spec } = (rollout.spec as ServiceRolloutSpec).interStepBufferService;
  if (JSON.stringify(promoted.spec).includes(name) || JSON.stringify(spec).includes('{{'))
    return { refused: `its spec has templates, which ${name} has only filled in. ${APPLY_OLD_SPEC}` };
  if (isDeepStrictEqual(spec, promoted.spec)) {
    if (!isSeen) return { already: `its spec is that of ${name}` };
    return {
      refused: `${name} already has this spec, or only metadata or a rider differs. ${APPLY_OLD_SPEC}`,
    };
  }
  return replace(
    sides.service.kind,
    rollout,
    '/spec/interStepBufferService/spec',
    promoted.spec,
    `puts the spec of ${name} back`,
  );
};

export async function retreat(
  rollout: StoredNumaRollout,
  { reads }: View,
  before: StoredNumaRollout,
): Promise<Retreat> {
  const { status, metadata } = rollout;
  if (status?.observedGeneration !== metadata.generation)
    return { waitingFor: 'Towpath to act on the abort' };
  const [{ promoted, trial }, users] = await Promise.all([
    readFamily(sides.service, rollout, reads),
    readUsers(rollout, reads),
  ]);
  const name = promoted?.metadata.name;
  const tried =
    before.status?.upgradeInProgress === PROGRESSIVE &&
    before.status.progressiveStatus?.upgradingISBServiceStatus;
  if (tried && tried.name === name) return { overtaken: `${name} has been promoted` };
  if (trial) return { waitingFor: `${trial.metadata.name} to be retired` };
  if (status?.upgradeInProgress) return { waitingFor: 'the upgrade to end' };

  for (const user of users) {
    const family = await readFamily(sides.pipeline, user, reads);
    const isBack =
      !family.trial &&
      family.promoted?.spec.interStepBufferServiceName === name &&
      !user.status?.upgradeInProgress;
    // One that has failed by itself is no nearer for waiting.
    const isSettled = user.status?.phase === 'Failed' || (isBack && user.status?.phase === 'Deployed');
    if (!isSettled) return { waitingFor: `PipelineRollout ${user.metadata.name} to run on ${name} again` };
  }
  return { back: `The upgrade is off, and its pipelines run on ${name}` };
}
