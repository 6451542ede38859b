import type { Check } from '../../../shared/analysis/checks.ts';
import { isFinished } from '../../../shared/analysis/run.ts';
import type { AnalysisRun } from '../../../shared/api/argo/analysis.ts';
import type { Condition, LabelSelector } from '../../../shared/api/core.ts';
import { selectorString } from '../../../shared/api/selector.ts';
import type { Reads } from '../../../shared/kube/api.ts';
import { KubeError } from '../../../shared/kube/errors.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { isControlledBy, type KubeObject } from '../../../shared/kube/object.ts';
import { inProgressOf, resultOf } from '../results.ts';
import { nextJob, nextJobName, RUN_LABEL } from './job.ts';

export interface Job extends KubeObject {
  spec: { selector?: LabelSelector; suspend?: boolean; activeDeadlineSeconds?: number };
  status?: { startTime?: string; succeeded?: number; ready?: number; conditions?: Condition[] };
}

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
}

export const currentJobName = (run: AnalysisRun, metric: string): string =>
  inProgressOf(resultOf(run, metric))?.metadata?.['job-name'] ?? nextJobName(run, metric);

export async function readJobs(reads: Reads, run: AnalysisRun, checks: Check[]): Promise<Jobs> {
  const jobs: Jobs = { owned: [], pods: [], malformed: {} };
  if (!run.spec.metrics.some(({ provider }) => provider.job)) return jobs;
  const { namespace, uid } = run.metadata;
  const labelled = await reads.list<Job>(kinds.job, { namespace, labelSelector: `${RUN_LABEL}=${uid}` });
  jobs.owned = labelled.filter((job) => isControlledBy(job, run));

  const open = checks.filter(
    ({ name, metric }) => metric.provider.job && !isFinished(resultOf(run, name)?.phase),
  );
  await Promise.all(
    open.map(async (check) => {
      const name = currentJobName(run, check.name);
      const job = jobs.owned.find(({ metadata }) => metadata.name === name);
      if (job) {
        const labelSelector = selectorString(job.spec.selector ?? {});
        jobs.pods.push(...(await reads.list<JobPod>(kinds.pod, { namespace, labelSelector })));
        return;
      }
      // A real create would drop a misspelled field. It reports any other fault itself.
      await reads.dryRunCreate(kinds.job, nextJob(run, check)).catch((error) => {
        if (!(error instanceof KubeError) || error.status >= 500) throw error;
        if (error.status === 400) jobs.malformed[name] = error.explanation;
      });
    }),
  );
  return jobs;
}
