import type { Kind, NewObject } from '../../../shared/kube/object.ts';
import type { ChartScope } from '../../../shared/plan/settings.ts';
import { byInstallOrder, kindOf, PLURAL_ANNOTATION } from './kinds.ts';
import type { ChartObject } from './manifests.ts';
import {
  describe,
  type Labels,
  prepareDeployment,
  prepareService,
  productionService,
  UnfitChart,
} from './workload.ts';

export interface InstallRequest {
  application: string;
  release: string;
  namespace: string;
  /** The InstallationTarget's, which are the Release's. */
  labels?: Labels;
  /** From the settings. With `cluster`, some objects may lie where an owner in `namespace` cannot own them. */
  chartScope?: ChartScope;
}

export interface Prepared {
  /** In install order. Each has `metadata.namespace` if its kind is namespaced. */
  objects: { kind: Kind; object: ChartObject }[];
  /** What the chart asks for. The Deployment itself starts with none. */
  replicas: number;
}

/** A `Parsed` whose problem comes with the reason for a condition. */
export type Preparation =
  { ok: true; value: Prepared } | { ok: false; problem: string; reason: UnfitChart['reason'] };

/** Checks that what `renderChart` gave can be released, and makes it this Release's. Pure. */
export function prepareInstall(objects: readonly NewObject[], installation: InstallRequest): Preparation {
  try {
    return { ok: true, value: prepare(objects as ChartObject[], installation) };
  } catch (error) {
    if (error instanceof UnfitChart) return { ok: false, problem: error.message, reason: error.reason };
    throw error;
  }
}

function prepare(rendered: ChartObject[], installation: InstallRequest): Prepared {
  const { application, release } = installation;
  const labels = {
    ...installation.labels,
    'shipper-app': application,
    'shipper-release': release,
    'shipper-owned-by': release,
  };
  const objects = structuredClone(rendered)
    .filter((object) => !isTest(object))
    .sort(byInstallOrder)
    .map((object) => ({ kind: kindOf(object), object }));

  const seen = new Set<string>();
  for (const { kind, object } of objects) {
    checkHook(object);
    place(object, kind, installation);
    const address = [kind.group, kind.plural, object.metadata.namespace, object.metadata.name].join('/');
    if (seen.has(address)) throw new UnfitChart(`${describe(object)} is in the chart twice`);
    seen.add(address);
  }

  const own = objects
    .map(({ object }) => object)
    .filter(({ metadata }) => metadata.namespace === installation.namespace);
  const replicas = prepareDeployment(own, release, labels);
  prepareService(productionService(own), { application, release });
  for (const { object } of objects) object.metadata.labels = { ...object.metadata.labels, ...labels };
  return { objects, replicas };
}

const hooksOf = ({ metadata }: ChartObject): string[] =>
  metadata.annotations?.['helm.sh/hook']?.split(',').map((hook) => hook.trim().toLowerCase()) ?? [];

const isTest = (object: ChartObject): boolean => hooksOf(object).some((hook) => hook.startsWith('test'));

/** Hooks are installed like any object, which would run a clean-up at the start. */
function checkHook(object: ChartObject): void {
  const hooks = hooksOf(object);
  if (hooks.length === 0 || hooks.some((hook) => /-(install|upgrade)$/.test(hook))) return;
  throw new UnfitChart(
    `${describe(object)} is a ${hooks.join(',')} hook, which would be run at installation`,
  );
}

function place(
  object: ChartObject,
  kind: Kind,
  { namespace, chartScope = 'namespace' }: InstallRequest,
): void {
  if (!/^[a-z][a-z\d-]*$/.test(kind.plural)) {
    throw new UnfitChart(`${describe(object)} has a ${PLURAL_ANNOTATION} that is not one word in lower case`);
  }
  const { metadata } = object;
  if (kind.namespaced) metadata.namespace ||= namespace;
  else delete metadata.namespace;
  if (metadata.namespace === namespace) return;
  if (chartScope === 'cluster' && /^[a-z\d-]*$/.test(metadata.namespace ?? '')) return;
  throw new UnfitChart(
    `${describe(object)} is ${kind.namespaced ? `in namespace ${metadata.namespace}` : 'cluster-scoped'}, ` +
      `and a chart may install only into ${namespace} unless the operator sets chartScope to cluster`,
  );
}
