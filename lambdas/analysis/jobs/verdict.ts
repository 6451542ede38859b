import type { Measurement } from '../../../shared/api/argo/analysis.ts';
import { ending, type Job } from '../../../shared/api/job.ts';
import type { ContainerStatus, JobPod } from './observe.ts';

/** Long enough for the kubelet to try a pull again. */
const PULL_GRACE_MS = 20_000;
/** Long enough for an autoscaler to add a node. A Job with `activeDeadlineSeconds` keeps its own time. */
const START_DEADLINE_MS = 600_000;

const pullFailures = new Set(['ErrImagePull', 'ImagePullBackOff', 'InvalidImageName', 'ErrImageNeverPull']);

const containersOf = ({ status }: JobPod): ContainerStatus[] => [
  ...(status?.initContainerStatuses ?? []),
  ...(status?.containerStatuses ?? []),
];

export const hasStarted = ({ status }: Job, pods: JobPod[]): boolean =>
  Boolean(status?.succeeded || status?.ready) ||
  pods
    .flatMap(containersOf)
    .some(({ state, restartCount }) => state?.running || state?.terminated?.startedAt || restartCount);

type JobOutcome = Pick<Measurement, 'phase' | 'message'>;

/** Undefined while the Job may yet give one. A Job that never ran says nothing about the release. */
export function jobVerdict(
  seen: { job: Job; pods: JobPod[]; started: boolean },
  now: Date,
): JobOutcome | undefined {
  const { job, pods, started } = seen;
  const inconclusive = (why: string): JobOutcome => ({
    phase: 'Inconclusive',
    message: `Job ${job.metadata.name} ${why}`,
  });
  const msSince = (time: string) => now.getTime() - Date.parse(time);

  const end = ending(job);
  if (end?.type === 'Complete') {
    return job.status?.succeeded ? { phase: 'Successful' } : inconclusive('completed without running a pod');
  }
  if (end?.reason === 'DeadlineExceeded' && !started)
    return inconclusive('passed its deadline before a pod ran');
  if (end) return { phase: 'Failed', message: end.message };

  const stuck = pods
    .filter(
      ({ metadata, status }) => msSince(status?.startTime ?? metadata.creationTimestamp) >= PULL_GRACE_MS,
    )
    .flatMap(containersOf)
    .find(({ state }) => pullFailures.has(state?.waiting?.reason ?? ''));
  if (stuck) return inconclusive(`cannot pull the image ${stuck.image}: ${stuck.state?.waiting?.reason}`);

  if (started || job.spec.suspend || job.spec.activeDeadlineSeconds) return undefined;
  const isLate = msSince(job.status?.startTime ?? job.metadata.creationTimestamp) >= START_DEADLINE_MS;
  return isLate ? inconclusive(`started no container in ${START_DEADLINE_MS / 60_000} minutes`) : undefined;
}
