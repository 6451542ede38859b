import type { Rollout } from '../api/argo/rollout.ts';
import type { PodTemplate, Service } from '../api/core.ts';
import { kinds } from '../kube/kinds.ts';
import { lookup, type ObjectSet } from '../kube/object-set.ts';
import type { Ref } from '../kube/object.ts';
import { containerPorts, type ServicePort, targetPortIn } from './ports.ts';
import type { Routing } from './router.ts';
import { weightedTemplates } from './steps.ts';

// An experiment's Service has the ports that its containers declare, under their own numbers. The canary Service
// may renumber them, so a route to an experiment cannot simply repeat the canary's port.

export const serviceRefs = ({ namespace }: Routing, ...names: (string | undefined)[]): Ref[] =>
  names.flatMap((name) => (name ? [{ kind: kinds.service, namespace, name }] : []));

/** None if the Service is missing. */
export const portsOfService = (routing: Routing, objects: ObjectSet, name?: string): ServicePort[] =>
  serviceRefs(routing, name).flatMap((ref) => lookup<Service>(objects, ref)?.spec.ports ?? []);

/** Absent with a `workloadRef`. */
export function ownTemplate({ owner }: Routing): PodTemplate | undefined {
  const template: PodTemplate | undefined = (owner.object as Partial<Rollout>).spec?.template;
  return (template?.spec?.containers as unknown[] | undefined)?.length ? template : undefined;
}

/** The port of an experiment's Service that leads where `port` of the canary Service does, if it has one. */
export function experimentPort(
  routing: Routing,
  objects: ObjectSet,
  port: number | undefined,
  template = ownTemplate(routing),
): number | undefined {
  if (port === undefined) return undefined;
  const ports = portsOfService(routing, objects, routing.canaryService);
  const target = targetPortIn(template, ports.find((each) => each.port === port) ?? { port });
  return !template || containerPorts(template).some((each) => each === target) ? target : undefined;
}

/** Whether a step will need a port, and the Rollout's own pods show that `isReachable` would find none. */
export const lacksExperimentPort = (routing: Routing, isReachable: () => boolean): boolean =>
  weightedTemplates(routing).length > 0 && ownTemplate(routing) !== undefined && !isReachable();

/** To follow the name of a route. */
export const noExperimentPort = ({ canaryService }: Routing, port: number | undefined): string =>
  port === undefined
    ? `has no port for an experiment: say which port of Service ${canaryService} the route uses`
    : `has no port for an experiment: no container declares the one that port ${port} of Service ${canaryService} leads to`;
