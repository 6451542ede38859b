import { z } from 'zod';
import { parseObject } from '../../../shared/api/parse.ts';
import type { Manifest } from './manifests.ts';

// These change the objects that they are given, which are `prepareInstall`'s own copies.

export type Labels = Record<string, string>;

/** Why a chart that renders cannot be released. */
export class Unfit extends Error {
  readonly reason: 'ChartError' | 'WrongChartDeployments';

  constructor(message: string, reason: Unfit['reason'] = 'ChartError') {
    super(message);
    this.reason = reason;
  }
}

const WORKAROUND = 'enable-helm-release-workaround';

const labelsSchema = z.record(z.string(), z.string()).nullish();
const deploymentSchema = z.object({
  spec: z.looseObject({
    replicas: z.int32().min(0).nullish(),
    selector: z.looseObject({ matchLabels: labelsSchema }).nullish(),
    template: z.looseObject({ metadata: z.looseObject({ labels: labelsSchema }).nullish() }),
  }),
});
const serviceSchema = z.object({ spec: z.looseObject({ selector: labelsSchema }) });

export const describe = ({ kind, metadata }: Manifest): string => `${kind} ${JSON.stringify(metadata.name)}`;

const ofKind = (objects: Manifest[], apiVersion: string, kind: string): Manifest[] =>
  objects.filter((object) => object.apiVersion === apiVersion && object.kind === kind);

const listed = (objects: Manifest[]): string =>
  objects.map(({ metadata }) => JSON.stringify(metadata.name)).join(', ') || 'none';

function specOf<Spec>(schema: z.ZodType<{ spec: Spec }>, object: Manifest): Spec {
  const parsed = parseObject(schema, object);
  if (!parsed.ok) throw new Unfit(`${describe(object)}: ${parsed.problem}`);
  return parsed.value.spec;
}

/** Gives the replicas that the chart asked for. */
export function prepareDeployment(objects: Manifest[], release: string, labels: Labels): number {
  const deployments = ofKind(objects, 'apps/v1', 'Deployment');
  const [deployment] = deployments;
  if (!deployment || deployments.length > 1) {
    throw new Unfit(
      `the chart needs exactly one apps/v1 Deployment in its namespace, and has ${listed(deployments)}`,
      'WrongChartDeployments',
    );
  }
  if (!deployment.metadata.name.includes(release)) {
    throw new Unfit(`${describe(deployment)} must have {{ .Release.Name }} in its name`);
  }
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

export function productionService(objects: Manifest[]): Manifest {
  const services = ofKind(objects, 'v1', 'Service');
  const labelled = services.filter(({ metadata }) => metadata.labels?.['shipper-lb'] === 'production');
  const [service, another] = labelled.length > 0 ? labelled : services;
  if (service && !another) return service;
  throw new Unfit(
    `the chart needs one Service, or exactly one labelled shipper-lb=production, and has ${listed(services)}`,
  );
}

/** Every Release shares this Service, so neither its name nor its selector may belong to one of them. */
export function prepareService(
  service: Manifest,
  { application, release }: { application: string; release: string },
  labels: Labels,
): void {
  if (service.metadata.name.includes(release)) {
    throw new Unfit(
      `${describe(service)} must have the same name in every Release: take {{ .Release.Name }} out of it`,
    );
  }
  const spec = specOf(serviceSchema, service);
  const selector: Labels = {
    ...spec.selector,
    'shipper-app': application,
    'shipper-traffic-status': 'enabled',
  };
  for (const [key, value] of Object.entries(selector)) {
    if (!value.includes(release) && key !== 'release') continue;
    if (labels[WORKAROUND] !== 'true') {
      throw new Unfit(
        `${describe(service)} selects pods by ${key}, so traffic could not move between Releases: ` +
          `take that out, or label the Application ${WORKAROUND}=true`,
      );
    }
    if (value.includes(release)) delete selector[key];
  }
  service.spec = { ...spec, selector };
  service.metadata.labels = { ...service.metadata.labels, 'shipper-lb': 'production' };
}
