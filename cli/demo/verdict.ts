import { hasExactly, measurementsOf, readyPods, statusOf, type Scene } from './scene.ts';

export const REPLICAS = 10;

/** The indexes of the pause steps in the demo's Rollout. */
const PAUSES = [3, 5];

export interface Check {
  claim: string;
  holds: boolean;
}

/** Judges the demo from every scene since v1 was fully up. */
export function verdict(history: Scene[]): Check[] {
  const last: Scene = history.at(-1) ?? { pods: {} };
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
      const isOfVersion = run.spec.args?.some(({ value }) => value === hash) ?? false;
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
  ];
}
