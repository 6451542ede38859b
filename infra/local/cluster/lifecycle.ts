import { timestamp } from '../../../shared/kube/object.ts';
import { NODE_ADDRESS } from './addresses.ts';
import { behaviourOf, type PodScript } from './behaviour.ts';
import type { ContainerState, Pod, PodCondition, PodStatus } from './pod.ts';

/** What the kubelet remembers of a pod. */
export interface Placement {
  address: string;
  /** When the kubelet first saw the pod, in milliseconds. Kubernetes keeps only whole seconds. */
  since: number;
  script?: PodScript;
}

/** Where a pod is in its life. All its containers act alike. */
interface Stage {
  phase: PodStatus['phase'];
  state: ContainerState;
  ready?: boolean;
  restarts?: number;
  /** When the stage ends by itself, in milliseconds. */
  until?: number;
}

const EXIT_ON_SIGTERM = 143;

const at = (milliseconds: number) => timestamp(new Date(milliseconds));

const pending = (reason: string, message?: string): Stage => ({
  phase: 'Pending',
  state: { waiting: { reason, ...(message && { message }) } },
});

const finished = (exitCode: number, start: number, end: number): Stage => ({
  phase: exitCode === 0 ? 'Succeeded' : 'Failed',
  state: {
    terminated: {
      exitCode,
      reason: exitCode === 0 ? 'Completed' : 'Error',
      startedAt: at(start),
      finishedAt: at(end),
    },
  },
});

/** What a kubelet says of a container that it never started. */
const neverRan: Stage = {
  phase: 'Failed',
  state: { terminated: { exitCode: 137, reason: 'ContainerStatusUnknown' } },
};

function stageOf(pod: Pod, { since, script }: Placement, now: number): Stage {
  if (pod.metadata.deletionTimestamp)
    return pod.status.phase === 'Pending' ? neverRan : finished(EXIT_ON_SIGTERM, since, now);

  const behaviour = behaviourOf(pod, script);
  if ('invalid' in behaviour) return pending('CreateContainerConfigError', behaviour.invalid);
  if (!behaviour.pullable) return pending('ImagePullBackOff', 'The sandbox was asked not to pull this image');

  const start = since + behaviour['start-seconds'] * 1000;
  if (now < start) return { ...pending('ContainerCreating'), until: start };

  const { restartPolicy } = pod.spec;
  const readyAt = start + behaviour['ready-seconds'] * 1000;
  const running: Stage = {
    phase: 'Running',
    state: { running: { startedAt: at(start) } },
    ready: behaviour.ready && now >= readyAt,
    until: now < readyAt ? readyAt : undefined,
  };
  const exitCode = behaviour['exit-code'] ?? (restartPolicy === 'Always' ? undefined : 0);
  if (exitCode === undefined) return running;

  const end = start + behaviour['run-seconds'] * 1000;
  if (now < end) return { ...running, until: Math.min(end, running.until ?? end) };
  if (restartPolicy === 'Never' || (restartPolicy === 'OnFailure' && exitCode === 0)) {
    return finished(exitCode, start, end);
  }

  // The wait between restarts starts at a second and doubles.
  const restarts = Math.floor(Math.log2(1 + (now - end) / 1000));
  const state = { waiting: { reason: 'CrashLoopBackOff' } };
  return { phase: 'Running', state, restarts, until: end + (2 ** (restarts + 1) - 1) * 1000 };
}

/** Sets the kubelet's conditions and keeps the rest. One that has not changed keeps its time. */
function conditionsOf({ spec, status }: Pod, containersReady: boolean, now: number): PodCondition[] {
  const conditions = new Map(status.conditions?.map((condition) => [condition.type, condition]));
  const gatesOpen = (spec.readinessGates ?? []).every(
    (gate) => conditions.get(gate.conditionType)?.status === 'True',
  );
  const ours = { Initialized: true, ContainersReady: containersReady, Ready: containersReady && gatesOpen };
  for (const [type, holds] of Object.entries(ours)) {
    const wanted = holds ? 'True' : 'False';
    if (conditions.get(type)?.status !== wanted) {
      conditions.set(type, { type, status: wanted, lastTransitionTime: at(now) });
    }
  }
  return [...conditions.values()];
}

export const isFinished = ({ status }: Pod): boolean =>
  status.phase === 'Succeeded' || status.phase === 'Failed';

/** The status that an unfinished pod should have now, and when that will next change by itself. */
export function statusOf(pod: Pod, placement: Placement, now: number): { status: PodStatus; until?: number } {
  const { phase, state, ready = false, restarts = 0, until } = stageOf(pod, placement, now);
  const status = {
    phase,
    conditions: conditionsOf(pod, ready, now),
    hostIP: NODE_ADDRESS,
    podIP: placement.address,
    startTime: at(placement.since),
    containerStatuses: pod.spec.containers.map(({ name, image }) => ({
      name,
      image,
      imageID: '',
      ready,
      started: 'running' in state,
      restartCount: restarts,
      state,
      lastState: {},
    })),
  };
  return { status, until };
}
