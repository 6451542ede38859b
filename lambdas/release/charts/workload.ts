import { z } from 'zod';
import { parseObject } from '../../../shared/api/parse.ts';
import type { ChartObject } from './manifests.ts';

// These change the objects that they are given, which are `prepareInstall`'s own copies.

export type Labels = Record<string, string>;

/** Why a chart that renders cannot be released. */
export class UnfitChart extends Error {
  readonly reason: 'ChartError' | 'WrongChartDeployments';

  constructor(message: string, reason: UnfitChart['reason'] = 'ChartError') {
    super(message);
    this.reason = reason;
  }
}

const labelsSchema = z.record(z.string(), z.string()).nullish();
const deploymentSchema = z.object({
  spec: z.looseObject({
    replicas: z.int32().min(0).nullish(),
    selector: z.looseObject({ matchLabels: labelsSchema }).nullish(),
    template: z.looseObject({ metadata: z.looseObject({ labels: labelsSchema }).nullish() }),
  }),
});
const serviceSchema = z.object({ spec: z.looseObject({}) });
const scalerSchema = z.object({ scaleTargetRef: z.object({ name: z.string() }) });

export const describe = ({ kind, metadata }: ChartObject): string =>
  `${kind} ${JSON.stringify(metadata.name)}`;

const ofKind = (objects: ChartObject[], apiVersion: string, kind: string): ChartObject[] =>
  objects.filter((object) => object.apiVersion === apiVersion && object.kind === kind);

const listed = (objects: ChartObject[]): string =>
  objects.map(({ metadata }) => JSON.stringify(metadata.name)).join(', ') || 'none';

function specOf<Spec>(schema: z.ZodType<{ spec: Spec }>, object: ChartObject): Spec {
  const parsed = parseObject(schema, object);
  if (!parsed.ok) throw new UnfitChart(`${describe(object)}: ${parsed.problem}`);
  return parsed.value.spec;
}

/** Gives the replicas that the chart asked for. */
export function prepareDeployment(objects: ChartObject[], release: string, labels: Labels): number {
  const deployments = ofKind(objects, 'apps/v1', 'Deployment');
  const [deployment] = deployments;
  if (!deployment || deployments.length > 1) {
    throw new UnfitChart(
      `the chart needs exactly one apps/v1 Deployment in its namespace, and has ${listed(deployments)}`,
      'WrongChartDeployments',
    );
  }
  if (!deployment.metadata.name.includes(release)) rename(deployment, release, objects);
  const spec = specOf(deploymentSchema, deployment);
  const { selector, template } = spec;
  deployment.spec = {
    ...spec,
    replicas: 0,
    selector: { ...selector, matchLabels: { ...selector?.matchLabels, ...labels } },
    template: {
      ...template,
      metadata: { ...template.metadata, labels: { ...template.metadata?.labels, ...labels } },
    },
  };
  return spec.replicas ?? 1;
}

/** Each Release needs a Deployment of its own, and with `fullnameOverride` a chart gives them all one name. */
function rename(deployment: ChartObject, release: string, objects: ChartObject[]): void {
  const scaler = objects.find(
    ({ spec }) => scalerSchema.safeParse(spec).data?.scaleTargetRef.name === deployment.metadata.name,
  );
  if (scaler) {
    throw new UnfitChart(
      `${describe(deployment)} needs {{ .Release.Name }} in its name, and cannot be renamed while ${describe(scaler)} scales it`,
    );
  }
  deployment.metadata.name = release;
}

export function productionService(objects: ChartObject[]): ChartObject {
  const services = ofKind(objects, 'v1', 'Service');
  const labelled = services.filter(({ metadata }) => metadata.labels?.['shipper-lb'] === 'production');
  const [service, another] = labelled.length > 0 ? labelled : services;
  if (service && !another) return service;
  throw new UnfitChart(
    `the chart needs one Service, or exactly one labelled shipper-lb=production, and has ${listed(services)}`,
  );
}

/**
 * Every Release shares this Service. The chart's selector is replaced: if it differed between two Releases,
 * installing the contender would cut the incumbent off before the contender had a pod.
 */
export function prepareService(
  service: ChartObject,
  { application, release }: { application: string; release: string },
): void {
  if (service.metadata.name.includes(release)) {
    throw new UnfitChart(
      `${describe(service)} must have the same name in every Release: take {{ .Release.Name }} out of it, ` +
        'or set fullnameOverride in the values of a chart from helm create',
    );
  }
  const selector = { 'shipper-app': application, 'shipper-traffic-status': 'enabled' };
  service.spec = { ...specOf(serviceSchema, service), selector };
  service.metadata.labels = { ...service.metadata.labels, 'shipper-lb': 'production' };
}
