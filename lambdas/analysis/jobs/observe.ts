import type { Check } from '../../../shared/analysis/checks.ts';
import { isFinished } from '../../../shared/analysis/run.ts';
import type { AnalysisRun } from '../../../shared/api/argo/analysis.ts';
import { argoLabels } from '../../../shared/api/argo/names.ts';
import { ending, type Job } from '../../../shared/api/job.ts';
import { selectorString } from '../../../shared/api/selector.ts';
import type { Reads } from '../../../shared/kube/api.ts';
import { hasStatus, unknownFieldsIn } from '../../../shared/kube/errors.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { isControlledBy, type KubeObject } from '../../../shared/kube/object.ts';
import { inProgressOf, resultOf } from '../results.ts';
import { nextJob, nextJobName } from './job.ts';

export interface ContainerStatus {
  image: string;
  restartCount?: number;
  state?: { waiting?: { reason?: string }; running?: object; terminated?: { startedAt?: string | null } };
}

export interface JobPod extends KubeObject {
  status?: {
    startTime?: string;
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

export interface Jobs {
  /** Those that the run owns. A name in status is never followed to anybody else's. */
  owned: Job[];
  /** The pods of those being measured. */
  pods: JobPod[];
  /** By name, why a Job that is yet to be created cannot be read as one. */
  malformed: Record<string, string>;
  /** The fields that the API server will drop from the Jobs that are yet to be created. */
  warnings: string[];
  /** Why the Jobs or their pods could not be read. The other metrics, and an end to the run, go on regardless. */
  unreadable?: string;
}

export const currentJobName = (run: AnalysisRun, check: Check): string =>
  inProgressOf(resultOf(run, check.name))?.metadata?.['job-name'] ?? nextJobName(run, check);

const none = (): Jobs => ({ owned: [], pods: [], malformed: {}, warnings: [] });

export async function readJobs(reads: Reads, run: AnalysisRun, checks: Check[]): Promise<Jobs> {
  // The status tells of Jobs whose metric has been edited away.
  const mayHaveJobs =
    run.spec.metrics.some(({ provider }) => provider.job) ||
    run.status?.metricResults?.some(({ measurements }) => measurements?.at(-1)?.metadata?.['job-name']);
  if (!mayHaveJobs) return none();
  return read(reads, run, checks).catch((error: Error) => ({ ...none(), unreadable: error.message }));
}

async function read(reads: Reads, run: AnalysisRun, checks: Check[]): Promise<Jobs> {
  const jobs = none();
  const { namespace, uid } = run.metadata;
  const labelled = await reads.list<Job>(kinds.job, {
    namespace,
    labelSelector: `${argoLabels.runUid}=${uid}`,
  });
  jobs.owned = labelled.filter((job) => isControlledBy(job, run));

  const open = checks.filter(
    ({ name, metric }) => metric.provider.job && !isFinished(resultOf(run, name)?.phase),
  );
  await Promise.all(
    open.map(async (check) => {
      const name = currentJobName(run, check);
      const job = jobs.owned.find(({ metadata }) => metadata.name === name);
      // Of a Job that has ended, only a missed deadline is judged by its pods.
      const end = job && ending(job);
      if (end && end.reason !== 'DeadlineExceeded') return;
      if (job) {
        const labelSelector = selectorString(job.spec.selector ?? {});
        jobs.pods.push(...(await reads.list<JobPod>(kinds.pod, { namespace, labelSelector })));
        return;
      }
      if (run.spec.terminate) return;
      // A real create would drop a misspelled field without a word. It reports any other fault itself.
      await reads.dryRunCreate(kinds.job, nextJob(run, check)).catch((error) => {
        const unknown = unknownFieldsIn(error);
        jobs.warnings.push(
          ...unknown.map((path) => `metric "${check.name}": job.${path}: unknown field, which has no effect`),
        );
        if (unknown.length === 0 && hasStatus(error, 400)) jobs.malformed[name] = error.explanation;
      });
    }),
  );
  return jobs;
}
