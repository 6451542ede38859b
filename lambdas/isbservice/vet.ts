import { numaflowKinds } from '../../shared/api/numaplane/kinds.ts';
import { numaAnnotations } from '../../shared/api/numaplane/names.ts';
import type { NumaflowObject, Pipeline } from '../../shared/api/numaplane/numaflow.ts';
import type { Reads } from '../../shared/kube/api.ts';
import { KubeError, mayPass } from '../../shared/kube/errors.ts';
import type { Kind, NewObject } from '../../shared/kube/object.ts';
import { type Family, familyOf } from './family.ts';
import { type Comparison, isKnownToMatch } from './likeness.ts';
import { nextNumber } from './numbers.ts';
import { comparePipeline, definePipeline } from './pipeline/define.ts';
import { serviceOf } from './pipeline/health.ts';
import { compareService, defineService } from './service/define.ts';
import { isReady } from './service/health.ts';
import type { Observed, PipelineRollout, Problem, NumaRollout, ServiceRollout } from './snapshot.ts';

// Only the API server and its webhooks know every rule and default for a child. A dry run asks them about a new spec
// before pipelines are paused for it, or a working child is deleted to make room for one that cannot be created.

export async function vetService(
  reads: Reads,
  rollout: ServiceRollout,
  services: NumaflowObject[],
): Promise<ServiceRollout> {
  const { intent } = rollout;
  if (!intent) return rollout;
  return vet(reads, rollout, {
    kind: numaflowKinds.service,
    neighbours: services,
    compare: (service) => compareService(intent, service),
    define: ({ metadata }) => defineService(intent, metadata),
  });
}

export async function vetPipeline(
  reads: Reads,
  rollout: PipelineRollout,
  observed: Pick<Observed, 'name' | 'services' | 'pipelines'>,
): Promise<PipelineRollout> {
  const { intent, status } = rollout;
  if (!intent) return rollout;
  const order = { intent, serviceRollout: observed.name };
  return vet(reads, rollout, {
    kind: numaflowKinds.pipeline,
    neighbours: observed.pipelines,
    compare: (pipeline, family) => comparePipeline(order, { status, family }, pipeline),
    define(pipeline) {
      const service = pipeline.spec.interStepBufferServiceName ?? '';
      const { metadata, spec } = definePipeline(order, pipeline.metadata, service);
      // Numaflow's webhook wants a pipeline and its service to belong to one instance, even while both are moving.
      const instance = pipeline.metadata.annotations?.[numaAnnotations.instance] ?? '';
      const annotations = { ...metadata.annotations, [numaAnnotations.instance]: instance };
      return { metadata: { ...metadata, annotations }, spec };
    },
    // It also refuses any pipeline whose service is unhealthy, which must not stand in the way of a repair.
    isExcused: (pipeline: Pipeline) => !isReady(serviceOf(observed, pipeline)),
  });
}

interface Vetting<Child> {
  kind: Kind;
  neighbours: Child[];
  compare(child: Child, family: Family<Child>): Comparison;
  define(child: Child): NewObject;
  /** Whether a refusal says nothing about the spec. */
  isExcused?(child: Child): boolean;
}

async function vet<Spec, Child extends NumaflowObject>(
  reads: Reads,
  rollout: NumaRollout<Spec>,
  job: Vetting<Child>,
): Promise<NumaRollout<Spec>> {
  const { object, status, intent } = rollout;
  const family = familyOf(object, job.neighbours);
  const children = [family.promoted, family.trial].filter((child) => child !== undefined);
  // So a revert needs no webhook to be up, and a rollout at rest makes no dry run.
  const isKnown = children.some((child) => isKnownToMatch(job.compare(child, family)));
  if (!intent || isKnown || object.metadata.deletionTimestamp) return rollout;

  const name = `${object.metadata.name}-${nextNumber(object, status, job.neighbours, intent.numbers)}`;
  const stored = new Map<string, NumaflowObject['spec']>();
  for (const child of children) {
    const wanted = job.define(child);
    try {
      const asked = { ...wanted, metadata: { ...wanted.metadata, name } };
      stored.set(child.metadata.name, (await reads.dryRunCreate<NumaflowObject>(job.kind, asked)).spec);
    } catch (error) {
      const problem = problemFrom(error, job.kind);
      if (problem.reason === 'Unreachable' || !job.isExcused?.(child)) return { object, status, problem };
    }
  }
  return { object, status, intent: { ...intent, stored } };
}

function problemFrom(error: unknown, { kind }: Kind): Problem {
  if (mayPass(error) || (error instanceof KubeError && [408, 409].includes(error.status))) {
    const why = error instanceof KubeError ? error.explanation : error.message;
    return { reason: 'Unreachable', message: `a dry run of this ${kind} failed: ${why}` };
  }
  if (!(error instanceof KubeError) || error.status === 401) throw error;
  return {
    reason: 'ChildRefused',
    message: `the API server would refuse this ${kind}: ${error.explanation}`,
  };
}
