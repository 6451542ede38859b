import { lookup, type ObjectSet } from '../../kube/object-set.ts';
import { AT_REST, liveSplit, missingService } from '../backend-list.ts';
import { experimentPort, lacksExperimentPort, noExperimentPort, serviceRefs } from '../experiment-port.ts';
import type { Router, Routing } from '../router.ts';
import { stepsOf, weightedTemplates } from '../steps.ts';
import { actionKey, actionOf, routeKeys, USE_ANNOTATION } from './alb-actions.ts';
import { CLAIMS, claimsOn, keysClaimedBy } from './alb-claims.ts';
import {
  hasPort,
  MAX_STICKY_SECONDS,
  namesOf,
  rivalClaims,
  rootOf,
  routeNames,
  writeIngress,
} from './alb-ingress.ts';
import { headerRouteFault, MAX_TARGET_GROUPS } from './alb-limits.ts';
import { type Ingress, ingressNames, ingressRef, pathsOf } from './ingress.ts';

/** A new target must pass one health check. The controller's come every 15 s and may take 5 s, after registration. */
export const ALB_SETTLE_SECONDS = 30;
/** `actions.NAME` must fit the 63 characters of an annotation's name. */
const MAX_ROOT_LENGTH = 55;

/** Weights a forward action in the annotations of each Ingress, for the AWS Load Balancer Controller to apply. */
export const alb: Router = {
  objects: (routing) => [
    ...albIngresses(routing).map((name) => ingressRef(routing.namespace, name)),
    ...serviceRefs(routing, routing.stableService, routing.canaryService),
  ],

  problem(routing, objects) {
    const field = routing.config.alb?.ingress ? 'alb.ingress' : 'alb.ingresses';
    const each = albIngresses(routing).map((name) => {
      const ingress = lookup<Ingress>(objects, ingressRef(routing.namespace, name));
      const problem = ingress
        ? (ingressProblem(routing, ingress) ?? stepProblem(routing, ingress))
        : 'does not exist';
      return problem && `${field}: Ingress ${name} ${problem}`;
    });
    return settingsProblem(routing) ?? each.find(Boolean) ?? portProblem(routing, objects);
  },

  read(routing, objects) {
    const ingresses = ingressesIn(routing, objects);
    const shares = ingresses.map((ingress) => {
      const { targets } = rootOf(routing, ingress).forward;
      const share = (counted: typeof targets) =>
        (totalOf(counted) * routing.maxWeight) / (totalOf(targets) || 1);
      const canary = targets.filter(({ service }) => service && service === routing.canaryService);
      return { canary: share(canary), experiments: share(experimentsIn(routing, ingress)) };
    });
    return liveSplit(
      shares,
      ingresses.some((ingress) => hasHeaderRoutes(routing, ingress)),
    );
  },

  write: (routing, objects, split) =>
    ingressesIn(routing, objects).flatMap((ingress) => writeIngress(routing, objects, ingress, split)),

  // Once the `service` controller has released the action, a write would claim it again.
  dismantle: (routing, objects) =>
    ingressesIn(routing, objects)
      .filter((ingress) => isClaimed(routing, ingress))
      .filter((ingress) => hasHeaderRoutes(routing, ingress) || experimentsIn(routing, ingress).length > 0)
      .flatMap((ingress) => writeIngress(routing, objects, ingress, AT_REST)),

  settleSeconds: () => ALB_SETTLE_SECONDS,
};

export const albIngresses = ({ config }: Routing): string[] =>
  ingressNames(config.alb?.ingress, config.alb?.ingresses);

/** Every annotation that these settings may have us write. */
export const albKeys = (routing: Routing): string[] => {
  const { prefix, managed } = namesOf(routing);
  return [rootKey(routing), ...managed.flatMap((name) => routeKeys(prefix, name))];
};

const rootKey = (routing: Routing) => actionKey(namesOf(routing).prefix, namesOf(routing).root);

const isClaimed = (routing: Routing, { metadata }: Ingress) =>
  keysClaimedBy(metadata, routing.owner.object.metadata.name).includes(rootKey(routing));

const usesAction = (ingress: Ingress, name: string) =>
  pathsOf(ingress).some((path) => actionOf(path) === name);

/** Those in which the weighted action is ours, or is in use and nobody else's. */
const ingressesIn = (routing: Routing, objects: ObjectSet): Ingress[] =>
  albIngresses(routing)
    .flatMap((name) => lookup<Ingress>(objects, ingressRef(routing.namespace, name)) ?? [])
    .filter((ingress) => usesAction(ingress, namesOf(routing).root) || isClaimed(routing, ingress))
    .filter((ingress) => rivalClaims(routing, ingress).every(({ key }) => key !== rootKey(routing)));

const hasHeaderRoutes = (routing: Routing, ingress: Ingress) =>
  routeNames(routing, ingress).some((name) => usesAction(ingress, name));

function experimentsIn(routing: Routing, ingress: Ingress) {
  const { name, forward } = rootOf(routing, ingress);
  const known = [undefined, name, routing.stableService, routing.canaryService];
  return forward.targets.filter(({ service }) => !known.includes(service));
}

const totalOf = (targets: { weight: number }[]) => targets.reduce((sum, { weight }) => sum + weight, 0);

function settingsProblem(routing: Routing): string | undefined {
  const { ingress, ingresses, servicePort = 0, stickinessConfig } = routing.config.alb ?? {};
  const { root, managed } = namesOf(routing);
  if (albIngresses(routing).length === 0 || (ingress && ingresses?.length)) {
    return 'alb: set either ingress or ingresses';
  }
  if (missingService(routing)) return `alb: ${missingService(routing)}`;
  if (servicePort < 1 || servicePort > 65535) {
    return `alb.servicePort: must be from 1 to 65535, not ${servicePort}`;
  }
  const seconds = stickinessConfig?.enabled ? stickinessConfig.durationSeconds : 1;
  if (seconds < 1 || seconds > MAX_STICKY_SECONDS) {
    return `alb.stickinessConfig.durationSeconds: must be from 1 to ${MAX_STICKY_SECONDS}, not ${seconds}`;
  }
  if (root.length > MAX_ROOT_LENGTH) {
    return `alb.rootService: ${root} is too long to name an action, so choose one of at most ${MAX_ROOT_LENGTH} characters`;
  }
  if (managed.includes(root)) return `managedRoutes: ${root} is the name of the ALB action that is weighted`;
  return undefined;
}

/** One target with a port that its Service lacks stops the load balancer controller for the whole Ingress group. */
function portProblem(routing: Routing, objects: ObjectSet): string | undefined {
  const { servicePort: port = 0 } = routing.config.alb ?? {};
  const lacking = [routing.stableService, routing.canaryService].find(
    (name) => !hasPort(routing, objects, name, port),
  );
  if (lacking) return `alb.servicePort: Service ${lacking} has no port ${port}`;
  if (!lacksExperimentPort(routing, () => experimentPort(routing, objects, port) !== undefined))
    return undefined;
  return `alb.servicePort: the action ${noExperimentPort(routing, port)}`;
}

function ingressProblem(routing: Routing, ingress: Ingress): string | undefined {
  const { root } = namesOf(routing);
  if (!usesAction(ingress, root)) {
    return `has no rule whose backend is ${root} with the port name ${USE_ANNOTATION}`;
  }
  if (!claimsOn(ingress.metadata)) return `has an annotation ${CLAIMS} that is not a JSON object of lists`;
  const rival = rivalClaims(routing, ingress).find(({ key }) => albKeys(routing).includes(key));
  return rival && `has its annotation ${rival.key} managed by Rollout ${rival.rollout}`;
}

function stepProblem(routing: Routing, ingress: Ingress): string | undefined {
  const targetType = ingress.metadata.annotations?.[`${namesOf(routing).prefix}/target-type`];
  if (targetType === 'instance' && weightedTemplates(routing).length > 0)
    return 'cannot reach an experiment, whose Service has no node port, unless its target-type is ip';
  for (const { setHeaderRoute: route, experiment } of stepsOf(routing)) {
    const groups = 2 + (experiment?.templates.filter(({ weight }) => weight).length ?? 0);
    if (groups > MAX_TARGET_GROUPS)
      return `would need ${groups} target groups for an experiment, and an ALB allows ${MAX_TARGET_GROUPS} in one action`;
    const fault =
      route?.match?.length && headerRouteFault(ingress, rootOf(routing, ingress), route.name ?? '', route);
    if (fault) return `cannot have header route ${route.name}: ${fault}`;
  }
  return undefined;
}
