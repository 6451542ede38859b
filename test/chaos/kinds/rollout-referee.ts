import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { demand } from '../../simulation/model/world.ts';
import { isBasicCanary, podsToCarry, rollingLimits } from '../../simulation/rollout/contract.ts';
import { routesIn } from '../../simulation/rollout/data-plane.ts';
import { HASH, isReady, tagOf } from '../../support/versions.ts';
import type { Referee } from '../history.ts';
import { DOOMED } from '../tenant.ts';

/** No pod fails by itself here, so too few pods at any revision is Towpath's doing. */
export function rolloutReferee(): Referee {
  /** The least replica count since the Rollout was last healthy. Absent until it first is. */
  let replicas: number | undefined;

  return (state) => {
    const [rollout] = state.all(argoKinds.rollout);
    if (!rollout?.status) return void (replicas = undefined);
    const { metadata, spec, status } = rollout;
    const overdue = status.conditions?.find(({ message }) => message?.includes('made no progress'));
    demand(!overdue, 'Our own downtime never counts', () => overdue.message);

    if (status.phase === 'Healthy' && status.observedGeneration === String(metadata.generation))
      replicas = spec.replicas;
    if (replicas === undefined) return;
    replicas = Math.min(replicas, spec.replicas);

    const ready = state.all(kinds.pod).filter(isReady);
    const readyWith = (hash: string) => ready.filter((pod) => pod.metadata.labels[HASH] === hash);
    const doomed = readyWith(status.stableRS).find((pod) => tagOf(pod.spec).endsWith(DOOMED));
    demand(
      !doomed,
      'Nothing is promoted without its command and its data',
      () => `${tagOf(doomed.spec)} is stable`,
    );

    if (isBasicCanary(rollout)) {
      const needs = replicas - rollingLimits(rollout).unavailable;
      demand(
        ready.length >= needs,
        'maxUnavailable holds',
        () => `${ready.length} of ${needs} pods are ready`,
      );
    }
    for (const { name, shares } of routesIn(state as any, spec.strategy)) {
      for (const [hash, share] of shares) {
        const [has, needs] = [readyWith(hash).length, podsToCarry({ spec: { replicas } }, share)];
        demand(
          has >= needs,
          'No route without pods',
          () => `${name} sends ${share}% to ${hash}, which has ${has} of ${needs} pods`,
        );
      }
    }
  };
}
