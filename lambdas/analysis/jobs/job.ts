import { createHash } from 'node:crypto';
import type { Check } from '../../../shared/analysis/checks.ts';
import type { AnalysisRun } from '../../../shared/api/argo/analysis.ts';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { argoLabels } from '../../../shared/api/argo/names.ts';
import { fitName } from '../../../shared/delivery/names.ts';
import { controllerReference, type NewObject } from '../../../shared/kube/object.ts';
import { attemptOf, resultOf } from '../results.ts';

/** A finished Job that is deleted before it has been read has to be run again. */
const MIN_TTL_SECONDS = 60;

/** A Job's name becomes the value of a label on its pods. */
const MAX_NAME_LENGTH = 63;

/** An indexed Job's pods have the host name `<job>-<index>`, so its name must leave room, and have no dot. */
const INDEX = '-999999';

/** Argo's name where the metric's fits. Otherwise a hash keeps two metrics from sharing a Job. */
export function nextJobName(run: AnalysisRun, { name: metric, metric: { provider } }: Check): string {
  const attempt = attemptOf(resultOf(run, metric));
  if (provider.job?.spec.completionMode === 'Indexed') {
    return fitName(`${run.metadata.uid}-${metric}`, `-${attempt}${INDEX}`, 'host').slice(0, -INDEX.length);
  }
  const named = (part: string) => `${run.metadata.uid}.${part}.${attempt}`;
  const fits = named(metric).length <= MAX_NAME_LENGTH && /^[a-z\d]([a-z\d-]*[a-z\d])?$/.test(metric);
  if (fits) return named(metric);
  const hash = createHash('sha256').update(metric).digest('hex').slice(0, 8);
  const words = metric.toLowerCase().match(/[a-z\d]+/g) ?? [];
  return named(
    words
      .map((word) => `${word}-`)
      .join('')
      .slice(0, MAX_NAME_LENGTH - named(hash).length) + hash,
  );
}

/** Always in the run's namespace and owned by the run: the template chooses only labels, annotations and spec. */
export function nextJob(run: AnalysisRun, check: Check): NewObject {
  const { name, namespace = '', uid } = run.metadata;
  const { metadata, spec = {} } = check.metric.provider.job ?? {};
  const ttl = spec.ttlSecondsAfterFinished;
  return {
    metadata: {
      name: nextJobName(run, check),
      namespace,
      labels: { ...metadata?.labels, [argoLabels.runUid]: uid },
      annotations: {
        ...metadata?.annotations,
        'analysisrun.argoproj.io/name': name,
        'analysisrun.argoproj.io/namespace': namespace,
        'analysisrun.argoproj.io/metric-name': check.name,
      },
      ownerReferences: [controllerReference(argoKinds.analysisRun, run)],
    },
    spec: {
      ...withSecrets(spec, check),
      ttlSecondsAfterFinished: typeof ttl === 'number' ? Math.max(ttl, MIN_TTL_SECONDS) : ttl,
    },
  };
}

type Containers = ({ env?: unknown } | null)[];

/** Gives each container the secrets that it refers to, so that the kubelet reads them and no Job holds one. */
function withSecrets(jobSpec: object, { secrets }: Check): object {
  const copy = structuredClone(jobSpec) as {
    template?: { spec?: { containers?: Containers; initContainers?: Containers } };
  };
  const { containers, initContainers } = copy.template?.spec ?? {};
  for (const container of [containers, initContainers].flat()) {
    const used = secrets.filter(({ variable }) =>
      JSON.stringify(container ?? null).includes(`$(${variable})`),
    );
    if (!container || used.length === 0) continue;
    // A variable can refer only to those before it.
    const env = used.map(({ variable, secretKeyRef }) => ({ name: variable, valueFrom: { secretKeyRef } }));
    container.env = [env, container.env ?? []].flat();
  }
  return copy;
}
