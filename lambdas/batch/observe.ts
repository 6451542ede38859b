import type { z } from 'zod';
import { readTemplates } from '../../shared/analysis/templates.ts';
import type { AnalysisRun } from '../../shared/api/argo/analysis.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { kusionKinds } from '../../shared/api/kusionstack/kinds.ts';
import { kusionAnnotations, kusionLabels } from '../../shared/api/kusionstack/names.ts';
import { type Rollout, rolloutSchema } from '../../shared/api/kusionstack/rollout.ts';
import { hasEnded, type Run, runSchema, targetsOf } from '../../shared/api/kusionstack/run.ts';
import { type Strategy, strategySchema } from '../../shared/api/kusionstack/strategy.ts';
import { type Topology, topologySchema } from '../../shared/api/kusionstack/topology.ts';
import { type Parsed, parseObject } from '../../shared/api/parse.ts';
import { analysis } from '../../shared/catalog/analysis.ts';
import { owner } from '../../shared/catalog/watch.ts';
import { readBlocksIfServed } from '../../shared/delivery/blocks.ts';
import type { Reads } from '../../shared/kube/api.ts';
import { isPathSegment } from '../../shared/kube/client.ts';
import { KubeError } from '../../shared/kube/errors.ts';
import { isControlledBy, type Kind, type KubeObject } from '../../shared/kube/object.ts';
import type { Members } from '../../shared/plan/controller.ts';
import type { Key } from '../../shared/plan/key.ts';
import { coversNamespace } from '../../shared/plan/scope.ts';
import type { Settings } from '../../shared/plan/settings.ts';
import { clustersOf, HOME, select } from './estate.ts';
import { EstateReader } from './reading.ts';
import { hasCanaryToTend } from './run/canary.ts';
import { footprintOf } from './run/footprint.ts';
import { gateTemplatesOf } from './run/gate.ts';
import type { RunView, Snapshot } from './snapshot.ts';
import { rolloutProblems, runProblems, strategyProblems, topologyProblems } from './validate.ts';

interface Source {
  namespace: string;
  reads: Reads;
  reading: EstateReader;
  settings: Settings;
  /** The reads that failed, and that a cancel can do without. */
  troubles: string[];
}

export async function observe(
  key: Key,
  reads: Reads,
  settings: Settings,
  members: Members,
): Promise<Snapshot> {
  const { namespace } = key;
  const reading = new EstateReader(namespace, reads, members);
  const source: Source = { namespace, reads, settings, reading, troubles: [] };
  return { ...(await observeRoot(source, key)), trouble: source.troubles[0] };
}

async function observeRoot(source: Source, key: Key): Promise<Snapshot> {
  const { namespace, settings } = source;
  const kind = Object.values(kusionKinds).find((each) => each.kind === key.kind);
  const object = kind && coversNamespace(settings.scope, namespace) && (await get(source, kind, key.name));
  if (!object) return { state: 'gone' };
  if (kind === kusionKinds.topology) return observeTopology(source, object);
  if (object.metadata.labels?.[kusionLabels.rolloutClass] !== settings.scope.instanceId)
    return { state: 'gone' };
  return kind === kusionKinds.rollout ? observeRollout(source, object) : observeLoneRun(source, object);
}

const get = async ({ reads, namespace }: Source, kind: Kind, name: string) =>
  isPathSegment(name) ? reads.get({ kind, namespace, name }) : undefined;

const listRuns = ({ reads, namespace }: Source) =>
  reads.list(kusionKinds.run, { namespace, metadataOnly: true });

/** An object of the wrong shape is left with no spec. Its status has passed the CRD's schema. */
function check<T>(schema: z.ZodType<T>, object: KubeObject, problemsOf: (value: T) => Iterable<string>) {
  const parsed = parseObject(schema, object);
  // Only selectors and metadata patches report an unknown field, and a selector without it would select more.
  const [problem] = parsed.ok ? [...parsed.warnings, ...problemsOf(parsed.value)] : [parsed.problem];
  const value = parsed.ok ? parsed.value : ({ metadata: object.metadata, status: object.status } as T);
  return { value, problem };
}

async function observeRollout(source: Source, object: KubeObject): Promise<Snapshot> {
  const { reads, reading, settings } = source;
  const { value: rollout, problem } = check(rolloutSchema, object, rolloutProblems);
  const { workloadRef } = rollout.spec ?? {};
  const [strategy, estate, allRuns, blocks] = await Promise.all([
    problem ? ({ ok: false, problem } as const) : readStrategy(source, rollout),
    reading.estate(workloadRef, clustersOf(rollout, workloadRef?.match)),
    listRuns(source),
    readBlocksIfServed(reads, settings, source.namespace),
  ]);

  const claimants = select(estate, workloadRef?.match)
    .flatMap((workload) => workload.object.metadata.annotations?.[kusionAnnotations.rolloutName] ?? [])
    .filter((name) => name !== rollout.metadata.name);
  const names = allRuns.filter((run) => isControlledBy(run, rollout)).map(({ metadata }) => metadata.name);
  const [rivals, own] = await Promise.all([
    getEach(source, kusionKinds.rollout, claimants),
    getEach(source, kusionKinds.run, names),
  ]);
  const runs = own
    .map((run) => check(runSchema, run, runProblems))
    .sort(
      (a, b) =>
        Date.parse(a.value.metadata.creationTimestamp) - Date.parse(b.value.metadata.creationTimestamp),
    );
  const unfinished = rollout.metadata.deletionTimestamp ? [] : runs.filter(({ value }) => !hasEnded(value));
  const current =
    unfinished.find(({ value }) => value.metadata.name === rollout.status?.rolloutID) ?? unfinished[0];
  return {
    state: 'rollout',
    rollout,
    strategy,
    estate,
    rivals: rivals.map((rival) => check(rolloutSchema, rival, rolloutProblems).value),
    runs: runs.map(({ value }) => value),
    allRuns,
    current: current && { ...(await observeRun(source, current)), allRuns },
    blocks,
    hasHoldingWebhook: settings.holdingWebhook ?? false,
  };
}

async function getEach(source: Source, kind: Kind, names: string[]): Promise<KubeObject[]> {
  const found = await Promise.all([...new Set(names)].map((name) => get(source, kind, name)));
  return found.filter((object) => !!object);
}

/** Also checks the topologies, which a run needs just as much. */
async function readStrategy(source: Source, { spec = {} }: Rollout): Promise<Parsed<Strategy>> {
  const [strategy, topologies] = await Promise.all([
    readNamed(source, kusionKinds.strategy, spec.strategyRef ?? '', strategySchema, strategyProblems),
    readTopologies(source, spec.trafficTopologyRefs),
  ]);
  return topologies.ok ? strategy : topologies;
}

async function readTopologies(source: Source, names: string[] = []): Promise<Parsed<Topology[]>> {
  const all = await Promise.all(
    names.map((name) => readNamed(source, kusionKinds.topology, name, topologySchema, topologyProblems)),
  );
  return (
    all.find((each) => !each.ok) ?? { ok: true, value: all.flatMap((each) => (each.ok ? each.value : [])) }
  );
}

async function readNamed<T>(
  source: Source,
  kind: Kind,
  name: string,
  schema: z.ZodType<T>,
  problemsOf: (value: T) => Iterable<string>,
): Promise<Parsed<T>> {
  let object;
  try {
    object = await get(source, kind, name);
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    const problem = `${kind.kind} ${name} cannot be read: ${error.explanation}`;
    source.troubles.push(problem);
    return { ok: false, problem };
  }
  if (!object) return { ok: false, problem: `${kind.kind} ${name} does not exist` };
  const { value, problem } = check(schema, object, problemsOf);
  return problem
    ? { ok: false, problem: `${kind.kind} ${name} is invalid: ${problem}` }
    : { ok: true, value };
}

/** A run is on its own if it never had a Rollout, or from the moment that its Rollout is deleted. */
async function observeLoneRun(source: Source, object: KubeObject): Promise<Snapshot> {
  const [ref] = owner(kusionKinds.rollout)(object.metadata, kusionKinds.run);
  const rollout = ref && (await get(source, ref.kind, ref.name));
  if (rollout && isControlledBy(object, rollout) && !rollout.metadata.deletionTimestamp) {
    return { state: 'owned', rollout: rollout.metadata.name };
  }
  const run = check(runSchema, object, runProblems);
  if (hasEnded(run.value)) return { state: 'ended', run: run.value };
  const [view, allRuns, blocks] = await Promise.all([
    observeRun(source, run),
    listRuns(source),
    readBlocksIfServed(source.reads, source.settings, source.namespace),
  ]);
  return { state: 'run', ...view, allRuns, blocks };
}

async function observeRun(
  source: Source,
  { value: run, problem }: { value: Run; problem?: string },
): Promise<Omit<RunView, 'allRuns'>> {
  const { reading, settings } = source;
  const { spec = {} } = run;
  // A canary is found by where it was put, whatever the spec says by now.
  const footprint = footprintOf(run);
  const forked = footprint?.clusters ?? new Map<string, string[]>();
  const clustersIn = (targets: { cluster?: string }[] = []) => [
    ...targets.map(({ cluster = HOME }) => cluster),
    ...forked.keys(),
  ];
  const [estate, topologies, gates] = await Promise.all([
    reading.estate(footprint?.type ?? spec.targetType, clustersIn(targetsOf(spec))),
    readTopologies(source, spec.trafficTopologyRefs),
    readGates(source, run),
  ]);
  const backends = topologies.ok ? topologies.value.flatMap((each) => each.spec?.backend.name ?? []) : [];
  const clusters = hasCanaryToTend(run) ? clustersIn(spec.canary?.targets) : [];
  const services = [...backends, ...[...forked.values()].flat()];
  const { found: networks, unreachable } = await reading.networks(run, services, clusters);
  return {
    run,
    problem,
    estate: estate && { ...estate, unreachable: new Map([...estate.unreachable, ...unreachable]) },
    topologies,
    networks,
    analysis: gates,
    isBlindToMembers: settings.intake === 'webhook',
  };
}

async function readGates({ reads, namespace, settings }: Source, run: Run): Promise<RunView['analysis']> {
  if (!(analysis.name in settings.queues)) return undefined;
  const labelSelector = `${kusionLabels.run}=${run.metadata.uid}`;
  const [runs, templates] = await Promise.all([
    reads.list<AnalysisRun>(argoKinds.analysisRun, { namespace, labelSelector }),
    readTemplates(reads, settings.scope, namespace, gateTemplatesOf(run)),
  ]);
  return { runs, templates, instanceId: settings.scope.instanceId };
}

async function observeTopology({ reading }: Source, object: KubeObject): Promise<Snapshot> {
  const { value: topology, problem } = check(topologySchema, object, topologyProblems);
  const { workloadRef } = topology.spec ?? {};
  const estate = await reading.estate(workloadRef, clustersOf(topology, workloadRef?.match));
  return { state: 'topology', topology, problem, estate };
}
