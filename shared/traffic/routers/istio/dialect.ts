import type { PodTemplate } from '../../../api/core.ts';
import type { ObjectSet } from '../../../kube/object-set.ts';
import { type Dialect, roleByService } from '../../backend-list.ts';
import { experimentPort, ownTemplate, portsOfService } from '../../experiment-port.ts';
import { experimentServices } from '../../experiment-record.ts';
import { containerPorts } from '../../ports.ts';
import type { Routing, Split } from '../../router.ts';
import type { Destination, RouteDestination, VirtualService } from './objects.ts';

/** The Service that a host names, unless the host spells out another namespace. */
function serviceOf({ destination }: RouteDestination, routing: Routing): string | undefined {
  const [name, namespace, zone] = destination?.host.split('.') ?? [];
  return zone === 'svc' && namespace !== routing.namespace ? undefined : name;
}

/**
 * What an experiment's destination must say about its port, or undefined if nothing would work. With no port,
 * Istio uses the Service's only one, or else the one that the request came to.
 */
export function portBeside(
  canary: Destination,
  routing: Routing,
  objects: ObjectSet,
  template: PodTemplate | undefined = ownTemplate(routing),
): Pick<Destination, 'port'> | undefined {
  const all = portsOfService(routing, objects, routing.canaryService).map(({ port }) => port);
  const used = canary.port?.number ? [canary.port.number] : all;
  const targets = used.map((port) => experimentPort(routing, objects, port, template));
  if (used.length !== 1) return used.every((port, index) => port === targets[index]) ? {} : undefined;
  const [number] = targets;
  if (number === undefined) return template ? undefined : {};
  return containerPorts(template).length === 1 ? {} : { port: { number } };
}

export function dialectOf(
  object: VirtualService,
  routing: Routing,
  objects: ObjectSet,
  split?: Split,
): Dialect<RouteDestination> {
  const experiments = experimentServices(object, routing, split);
  const rule = routing.config.istio?.destinationRule;
  if (!rule) {
    return {
      defaultWeight: 0,
      roleOf: (each) => roleByService(serviceOf(each, routing), routing, experiments),
      experimentBeside({ destination, ...rest }, { service, template }) {
        const port = destination && portBeside(destination, routing, objects, template);
        const host = [service, ...(destination?.host.split('.').slice(1) ?? [])].join('.');
        return port && { ...rest, destination: { host, ...port } };
      },
    };
  }
  return {
    defaultWeight: 0,
    roleOf(each) {
      const subset = each.destination?.subset;
      if (subset === rule.stableSubsetName) return 'stable';
      if (subset === rule.canarySubsetName) return 'canary';
      // Argo routes to an experiment by its Service, even when it splits by subset.
      const name = subset ?? serviceOf(each, routing);
      return name !== undefined && experiments.includes(name) ? { experiment: name } : 'other';
    },
    experimentBeside: ({ destination, ...rest }, { service: subset }) =>
      destination && { ...rest, destination: { ...destination, subset } },
  };
}
