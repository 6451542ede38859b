import { readTemplates } from '../../shared/analysis/templates.ts';
import type { AnalysisRun } from '../../shared/api/argo/analysis.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { parseObject } from '../../shared/api/parse.ts';
import { type Application, applicationSchema } from '../../shared/api/shipper/application.ts';
import type { Cluster } from '../../shared/api/shipper/cluster.ts';
import { shipperKinds } from '../../shared/api/shipper/kinds.ts';
import { applicationAnnotations, shipperLabels } from '../../shared/api/shipper/names.ts';
import type { CapacityTarget, InstallationTarget, TrafficTarget } from '../../shared/api/shipper/targets.ts';
import { readBlocks } from '../../shared/delivery/blocks.ts';
import type { ListOptions, Reads } from '../../shared/kube/api.ts';
import { hasStatus, KubeError } from '../../shared/kube/errors.ts';
import { readAll } from '../../shared/kube/object-set.ts';
import { refTo } from '../../shared/kube/object.ts';
import type { MemberRead, Members } from '../../shared/plan/controller.ts';
import type { Key } from '../../shared/plan/key.ts';
import { coversNamespace } from '../../shared/plan/scope.ts';
import type { Settings } from '../../shared/plan/settings.ts';
import { isResolved } from './application/history.ts';
import type { renderChart, resolveVersion } from './charts/index.ts';
import { prepareInstall } from './charts/prepare.ts';
import { type Lineage, lineageOf, namesIn, recordedSize, type TargetedRelease } from './lineage.ts';
import { toInstallIn } from './members/install.ts';
import { readAnchors, readHoldings } from './members/read.ts';
import type { Observed, Rendered, Snapshot } from './snapshot.ts';
import { progressOf, rulesOf, wavesOf } from './strategy/annotations.ts';

export interface Charts {
  renderChart: typeof renderChart;
  resolveVersion: typeof resolveVersion;
}

interface Sources {
  reads: Reads;
  settings: Settings;
  members: Members;
  charts: Charts;
}

const MAX_LABEL_LENGTH = 63;
const TOO_LONG = {
  ok: false,
  problem: `metadata.name: is the value of a label, so it may have at most ${MAX_LABEL_LENGTH} characters`,
} as const;

export async function observe({ namespace, name }: Key, sources: Sources): Promise<Snapshot> {
  const { reads, settings, members, charts } = sources;
  if (!coversNamespace(settings.scope, namespace)) return { state: 'gone', releases: [], members: new Map() };

  // A longer name cannot be a label, so nothing has it, and the server would refuse to look.
  const value = name.length > MAX_LABEL_LENGTH ? '' : name;
  const own = { namespace, labelSelector: `${shipperLabels.application}=${value}` };
  const [application, releases, clusters, blocks, installations, capacities, traffics] = await Promise.all([
    reads.get<Application>({ kind: shipperKinds.application, namespace, name }),
    reads.list(shipperKinds.release, own),
    reads.list<Cluster>(shipperKinds.cluster),
    readBlocks(reads, namespace),
    reads.list<InstallationTarget>(shipperKinds.installationTarget, own),
    reads.list<CapacityTarget>(shipperKinds.capacityTarget, own),
    reads.list<TrafficTarget>(shipperKinds.trafficTarget, own),
  ]);
  const registered = clusters.map(({ metadata }) => metadata.name);
  const inEach = <T>(names: string[], read: (member: Reads, cluster: string) => Promise<T>) =>
    mapOf(names, async (cluster): Promise<MemberRead<T>> =>
      // Not worth a retry: a new Cluster wakes every Application.
      registered.includes(cluster)
        ? members.read(cluster, (member) => read(member, cluster))
        : { ok: false, problem: `There is no Cluster named ${cluster}` },
    );
  if (!application || application.metadata.deletionTimestamp) {
    return { state: 'gone', releases, members: await inEach(registered, (each) => readAnchors(each, own)) };
  }

  const parsed = parseObject(applicationSchema.omit({ status: true }), application);
  const lineage = lineageOf(application, releases, { installations, capacities, traffics });
  const rules = rulesOf(application);
  const footprint = application.metadata.annotations?.[applicationAnnotations.footprint];
  const visited = new Set([
    ...(footprint === undefined ? registered : namesIn(footprint)),
    ...lineage.versions.flatMap((version) => version.clusters),
  ]);
  const [holdings, analysis, resolution] = await Promise.all([
    inEach([...visited].sort(), (member) => readHoldings(member, own)),
    readAnalysis(rules, lineage, own, sources),
    parsed.ok && !isResolved(application)
      ? charts.resolveVersion(application.spec.template.chart, settings)
      : undefined,
  ]);

  const work = new Map(
    [...holdings].map(([cluster, read]) => [
      cluster,
      read.ok ? toInstallIn(cluster, read.value, lineage) : [],
    ]),
  );
  const needed = new Set([
    ...lineage.versions.filter((version) => recordedSize(version) === undefined),
    ...[...work.values()].flat(),
  ]);
  const rendered = new Map<string, Rendered>();
  // One at a time, since each run of Helm may take much of the memory.
  for (const version of needed) rendered.set(version.name, await render(version, name, sources));
  const refsFor = (cluster: string) =>
    (work.get(cluster) ?? []).flatMap((version) => {
      const chart = rendered.get(version.name);
      return chart?.ok ? chart.value.objects.map(({ kind, object }) => refTo(kind, object)) : [];
    });

  return {
    state: 'observed',
    application,
    spec: !value ? TOO_LONG : parsed.ok ? { ok: true, value: application.spec } : parsed,
    ignored: parsed.ok ? parsed.warnings : [],
    rules,
    waves: wavesOf(application),
    lineage,
    clusters,
    blocks,
    resolution,
    charts: rendered,
    members: holdings,
    live: await inEach(
      [...work.keys()].filter((cluster) => refsFor(cluster).length > 0),
      (member, cluster) => readAll(member, refsFor(cluster)),
    ),
    analysis,
  };
}

const mapOf = async <T>(keys: string[], valueOf: (key: string) => Promise<T>): Promise<Map<string, T>> =>
  new Map(await Promise.all(keys.map(async (key) => [key, await valueOf(key)] as const)));

async function render(version: TargetedRelease, application: string, sources: Sources): Promise<Rendered> {
  const { charts, settings } = sources;
  const { name, release } = version;
  const { namespace = '', labels } = release.metadata;
  const { chart, values } = release.spec.environment;
  const objects = await charts.renderChart({ chart, values, releaseName: name, namespace }, settings);
  if (!objects.ok) return objects;
  const { chartScope } = settings;
  const prepared = prepareInstall(objects.value, {
    application,
    release: name,
    namespace,
    labels,
    chartScope,
  });
  if (prepared.ok) return prepared;
  const message = `chart ${chart.name} ${chart.version}: ${prepared.problem}`;
  return { ok: false, reason: prepared.reason, message, isPassing: false };
}

/** An Application that uses no analysis pays for none of these reads. */
async function readAnalysis(
  rules: Observed['rules'],
  { head }: Lineage,
  own: ListOptions,
  { reads, settings: { scope } }: Sources,
): Promise<Observed['analysis']> {
  const refs = rules.ok ? [...rules.value.values()].flatMap((rule) => rule.analysis?.templates ?? []) : [];
  if (refs.length === 0 && !(head && progressOf(head.release)?.run)) {
    return { ok: true, value: { runs: [], templates: {} } };
  }
  try {
    const [runs, templates] = await Promise.all([
      reads.list<AnalysisRun>(argoKinds.analysisRun, own),
      readTemplates(reads, scope, own.namespace ?? '', head?.isComplete ? [] : refs),
    ]);
    return { ok: true, value: { runs, templates, instanceId: scope.instanceId } };
  } catch (error) {
    if (hasStatus(error, 403))
      return { ok: false, problem: 'analysis needs the analysis controller to be enabled' };
    if (!(error instanceof KubeError)) throw error;
    return { ok: false, problem: `AnalysisRuns cannot be read: ${error.explanation}`, mayPass: true };
  }
}
