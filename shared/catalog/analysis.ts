import { expiryOf, isFinished, isNear } from '../analysis/run.ts';
import type { AnalysisRun } from '../api/argo/analysis.ts';
import { argoKinds } from '../api/argo/kinds.ts';
import { argoLabels } from '../api/argo/names.ts';
import { ending, type Job } from '../api/job.ts';
import { kinds } from '../kube/kinds.ts';
import { fields, type KubeObject } from '../kube/object.ts';
import { argoLeaseAccess } from './argo-lease.ts';
import type { ControllerEntry } from './entry.ts';
import { type Activity, itself, owner } from './watch.ts';

/** What a run's owner must hear of: its verdict, and each metric's first success. */
export function runNews(run: KubeObject): unknown {
  const { phase, message, metricResults = [] } = (run as AnalysisRun).status ?? {};
  return [phase, message, metricResults.filter(({ successful }) => successful).length];
}

function activity(object: KubeObject, now: Date): Activity {
  const run = object as AnalysisRun;
  const expiry = expiryOf(run);
  return isFinished(run.status?.phase) && !(expiry && isNear(expiry, now)) ? 'done' : 'busy';
}

export const analysis: ControllerEntry = {
  name: 'analysis',
  onByDefault: true,
  concurrency: 30,
  roots: [argoKinds.analysisRun],
  watches: [
    {
      kind: argoKinds.analysisRun,
      wakes: [itself],
      activity,
      // Not the generation, which every measurement raises.
      fingerprint: ({ metadata, spec, status }) => [metadata.labels, spec, fields(status, ['startedAt'])],
    },
    {
      kind: kinds.job,
      wakes: [owner(argoKinds.analysisRun)],
      marks: [{ owner: argoKinds.analysisRun }],
      labelSelector: argoLabels.runUid,
      isUnfinished: (job) => !ending(job as Job),
      fingerprint: ({ status }) => fields(status, ['conditions', 'ready']),
    },
  ],
  access: [
    {
      kind: argoKinds.analysisRun,
      verbs: ['get', 'patch', 'delete'],
      why: 'record measurements; delete a run when its time to live is over',
    },
    {
      kind: argoKinds.analysisRun,
      subresource: 'finalizers',
      verbs: ['update'],
      why: 'set owner references that block deletion',
    },
    { kind: kinds.job, verbs: ['list', 'create', 'delete'], why: "run Job metrics in the run's namespace" },
    { kind: kinds.pod, verbs: ['list'], why: 'find a Job that cannot start' },
    { kind: kinds.secret, verbs: ['get'], why: "read secret arguments and providers' credentials" },
    { kind: kinds.service, verbs: ['get'], why: 'tell name.namespace from a public host' },
    {
      kind: kinds.service,
      subresource: 'proxy',
      verbs: ['get', 'create', 'update'],
      why: 'query in-cluster addresses with GET, POST and PUT',
    },
    argoLeaseAccess,
    { kind: kinds.event, verbs: ['create'], why: 'report verdicts' },
  ],
  awsAccess: [
    {
      actions: ['cloudwatch:GetMetricData', 'cloudwatch:DescribeAlarms'],
      on: '*',
      why: 'read metrics and alarms; metrics and composite alarms take no narrower resource',
    },
    {
      actions: ['aps:QueryMetrics'],
      on: { service: 'aps', resource: 'workspace' },
      why: 'query Managed Prometheus',
    },
    { actions: ['sts:AssumeRole'], on: 'analysisRoles', why: "act as a metric's sigv4.roleArn" },
  ],
};
