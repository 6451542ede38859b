import { argoLabels } from '../../shared/api/argo/names.ts';
import { hasExactly, measurementsOf, readyPods, statusOf, type DemoScene } from './scene.ts';
import type { Tally } from './tally.ts';

export const REPLICAS = 10;
/** The word in its tag makes its pods fail 30% of their requests. */
export const BAD_VERSION = 'v3-faulty';

/** The indexes of the pause steps in the demo's Rollout. */
const PAUSES = [3, 5];

export interface DemoCheck {
  claim: string;
  holds: boolean;
}

/** Judges the demo from every scene since v1 was fully up, and every request since then. */
export function verdict(history: DemoScene[], requests: Tally): DemoCheck[] {
  const last: DemoScene = history.at(-1) ?? { pods: {} };
  const statuses = history.flatMap((scene) => statusOf(scene) ?? []);
  const v2 = statuses.find(({ currentPodHash, stableRS }) => currentPodHash !== stableRS)?.currentPodHash;
  const pausedAt = statuses
    .filter(({ phase, currentPodHash }) => phase === 'Paused' && currentPodHash === v2)
    .map(({ currentStepIndex }) => currentStepIndex);
  const end = statusOf(last);
  /** Whether a version's run ended in this phase, on a value that Prometheus gave. */
  const isJudged = (hash: string | undefined, phase: string) =>
    (last.runs ?? []).some((run) => {
      const final = measurementsOf(run).at(-1);
      const isOfVersion = hash !== undefined && run.metadata.labels?.[argoLabels.podHash] === hash;
      return isOfVersion && run.status?.phase === phase && final?.phase === phase && Boolean(final.value);
    });

  return [
    { claim: 'Prometheus passed v2', holds: isJudged(v2, 'Successful') },
    {
      claim: 'v2 stopped at each of its pauses',
      holds: PAUSES.every((step) => pausedAt.includes(step)),
    },
    {
      claim: `at least ${REPLICAS} pods were ready at every moment`,
      holds: history.every((scene) => readyPods(scene) >= REPLICAS),
    },
    { claim: 'Prometheus failed v3', holds: isJudged(end?.currentPodHash, 'Failed') },
    {
      claim: 'v3 is aborted and v2 is the stable version',
      holds: v2 !== undefined && end?.abort === true && end.phase === 'Degraded' && end.stableRS === v2,
    },
    {
      claim: `${REPLICAS} ready pods of v2 remain, and no others`,
      holds: hasExactly(last, { v2: REPLICAS }),
    },
    {
      claim: `the releases lost ${requests.lost || 'none'} of ${requests.sent} requests`,
      holds:
        requests.lost === 0 && ['v1', 'v2', BAD_VERSION].every((version) => requests.versions.has(version)),
    },
  ];
}
