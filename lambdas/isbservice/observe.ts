import { numaflowKinds, numaplaneKinds, riderKinds } from '../../shared/api/numaplane/kinds.ts';
import { numaflowLabels, NUMAPLANE_LEASE } from '../../shared/api/numaplane/names.ts';
import type {
  NumaflowObject,
  Pipeline,
  ServiceStatefulSet,
  Vertex,
} from '../../shared/api/numaplane/numaflow.ts';
import type { Parsed } from '../../shared/api/parse.ts';
import { readBlocksIfServed } from '../../shared/delivery/blocks.ts';
import type { Reads } from '../../shared/kube/api.ts';
import { ConnectionError, KubeError } from '../../shared/kube/errors.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import { rivalHolding } from '../../shared/kube/rival.ts';
import type { Key } from '../../shared/plan/key.ts';
import { coversNamespace } from '../../shared/plan/scope.ts';
import type { Settings } from '../../shared/plan/settings.ts';
import { type Config, readConfig } from './config.ts';
import { enrolledWith, serviceNamedBy } from './enrol.ts';
import { kindsToRead } from './service/riders.ts';
import type { NumaRollout, Observed, Problem, ServiceRollout, Snapshot } from './snapshot.ts';
import { asPipelineRollout, asServiceRollout } from './validate.ts';
import { vetPipeline, vetService } from './vet.ts';

export async function observe(key: Key, reads: Reads, settings: Settings): Promise<Snapshot> {
  if (!coversNamespace(settings.scope, key.namespace)) return { state: 'gone' };
  const [snapshot, rival] = await Promise.all([
    readKey(key, reads, settings),
    rivalHolding(reads, NUMAPLANE_LEASE),
  ]);
  return rival && snapshot.state !== 'gone' ? { state: 'contested', rival } : snapshot;
}

async function readKey({ kind, namespace, name }: Key, reads: Reads, settings: Settings): Promise<Snapshot> {
  if (kind === numaplaneKinds.pipelineRollout.kind) {
    const rollout = await reads.get({ kind: numaplaneKinds.pipelineRollout, namespace, name });
    if (!rollout) return { state: 'gone' };
    const service = enrolledWith(rollout);
    const observed =
      service === serviceNamedBy(rollout) ? await readAll(service, namespace, reads, settings) : undefined;
    return { state: 'enrolling', rollout, observed };
  }
  const observed = await readAll(name, namespace, reads, settings);
  return observed ? { state: 'observed', ...observed } : { state: 'gone' };
}

async function readAll(
  name: string,
  namespace: string,
  reads: Reads,
  settings: Settings,
): Promise<Observed | undefined> {
  const [root, pipelineRollouts, config, blocks, services, pipelines] = await Promise.all([
    reads.get({ kind: numaplaneKinds.serviceRollout, namespace, name }),
    reads.list(numaplaneKinds.pipelineRollout, { namespace }),
    attempt("Numaplane's ConfigMaps", readConfig(reads, namespace)),
    attempt('RolloutBlocks', readBlocksIfServed(reads, settings, namespace)),
    reads.list<NumaflowObject>(numaflowKinds.service, { namespace }),
    reads.list<Pipeline>(numaflowKinds.pipeline, { namespace }),
  ]);
  const naming = pipelineRollouts.filter((rollout) => serviceNamedBy(rollout) === name);
  const members = naming.filter((rollout) => enrolledWith(rollout) === name);
  if (!root && members.length === 0) return undefined;
  const interpret = <Spec>(
    object: KubeObject,
    as: (object: KubeObject, config: Parsed<Config>) => NumaRollout<Spec>,
  ) => halted(as(object, config.value ?? { ok: false, problem: '' }), config.problem ?? blocks.problem);
  const service = root && (await vetService(reads, interpret(root, asServiceRollout), services));

  // After their owners: Numaflow updates these first, so none can be older than a status that we have read.
  const ofPipelines = { namespace, labelSelector: numaflowLabels.pipeline };
  const [statefulSets, vertices, attachments, vetted] = await Promise.all([
    reads.list<ServiceStatefulSet>(kinds.statefulSet, { namespace, labelSelector: numaflowLabels.service }),
    pipelines.length > 0 ? reads.list<Vertex>(numaflowKinds.vertex, ofPipelines) : [],
    attempt('riders', service ? readAttachments(reads, namespace, service) : []),
    Promise.all(
      members.map((rollout) =>
        vetPipeline(reads, interpret(rollout, asPipelineRollout), { name, services, pipelines }),
      ),
    ),
  ]);
  return {
    name,
    service: service && halted(service, attachments.problem),
    members: vetted,
    newcomers: naming.filter((rollout) => !members.includes(rollout)).map(({ metadata }) => metadata.name),
    services,
    pipelines,
    statefulSets,
    vertices,
    attachments: attachments.value,
    blocks: blocks.value ?? [],
  };
}

/** For a read that only progress depends on. If it fails, what is running must still be cared for. */
async function attempt<T>(what: string, read: T | Promise<T>): Promise<{ value?: T; problem?: Problem }> {
  try {
    return { value: await read };
  } catch (error) {
    if (!(error instanceof KubeError || error instanceof ConnectionError)) throw error;
    return { problem: { reason: 'Unreachable', message: `cannot read ${what}: ${error.message}` } };
  }
}

const halted = <Spec>(rollout: NumaRollout<Spec>, problem: Problem | undefined): NumaRollout<Spec> =>
  problem ? { object: rollout.object, status: rollout.status, problem } : rollout;

async function readAttachments(
  reads: Reads,
  namespace: string,
  { intent }: ServiceRollout,
): Promise<NonNullable<Observed['attachments']>> {
  const lists = (intent ? kindsToRead(intent.spec) : [riderKinds.budget]).map(async (kind) =>
    (await reads.list(kind, { namespace })).map((object) => ({ kind, object })),
  );
  return (await Promise.all(lists)).flat();
}
