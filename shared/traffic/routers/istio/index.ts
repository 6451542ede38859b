import { lookup, type ObjectSet } from '../../../kube/object-set.ts';
import type { Ref } from '../../../kube/object.ts';
import { AT_REST, liveSplit, missingService, missingSide, weightOf } from '../../backend-list.ts';
import { lacksExperimentPort, noExperimentPort, portsOfService, serviceRefs } from '../../experiment-port.ts';
import type { MatchRoute, Router, Routing, Split } from '../../router.ts';
import { stepsOf, weightedTemplates } from '../../steps.ts';
import {
  addExperimentSubsets,
  removeExperimentSubsets,
  subsetPointer,
  subsetsOf,
} from './destination-rule.ts';
import { dialectOf, portBeside } from './dialect.ts';
import { matchRouteProblem } from './match-routes.ts';
import { type DestinationRule, istioKinds, type IstioRoute, type VirtualService } from './objects.ts';
import { selectRoutes, type VirtualServiceSettings } from './selection.ts';
import {
  canaryIn,
  type IstioTarget,
  managedRoutesOf,
  missingDestination,
  sharesByRoute,
  writeVirtualService,
} from './virtual-service.ts';

interface Named {
  field: string;
  ref: Ref;
  settings: VirtualServiceSettings;
}

function namedVirtualServices({ config, namespace: own }: Routing): Named[] {
  const { virtualService, virtualServices = [] } = config.istio ?? {};
  const named = (field: string, settings: VirtualServiceSettings): Named => {
    const [name = '', namespace] = settings.name.split('.');
    return { field, settings, ref: { kind: istioKinds.virtualService, namespace: namespace || own, name } };
  };
  return [
    ...(virtualService ? [named('istio.virtualService', virtualService)] : []),
    ...virtualServices.map((each, index) => named(`istio.virtualServices[${index}]`, each)),
  ];
}

function ruleRef({ config, namespace }: Routing): Ref | undefined {
  const name = config.istio?.destinationRule?.name;
  return name ? { kind: istioKinds.destinationRule, namespace, name } : undefined;
}

function ruleOf(routing: Routing, objects: ObjectSet): DestinationRule | undefined {
  const ref = ruleRef(routing);
  return ref && lookup<DestinationRule>(objects, ref);
}

function targetOf(
  { ref, settings }: Named,
  routing: Routing,
  objects: ObjectSet,
  split?: Split,
): IstioTarget | undefined {
  const object = lookup<VirtualService>(objects, ref);
  if (!object) return undefined;
  const dialect = dialectOf(object, routing, objects, split);
  const splits = ({ route = [] }: IstioRoute) =>
    !missingSide(route, dialect) &&
    weightOf(route, dialect, 'canary') + weightOf(route, dialect, 'experiment') > 0;
  return { object, dialect, ...selectRoutes(object, settings, routing, splits) };
}

/** One for each VirtualService that exists, however many times it is listed, since it gets one write. */
function targetsOf(routing: Routing, objects: ObjectSet, split?: Split): IstioTarget[] {
  const targets = new Map<VirtualService, IstioTarget>();
  for (const named of namedVirtualServices(routing)) {
    const target = targetOf(named, routing, objects, split);
    if (!target) continue;
    const earlier = targets.get(target.object)?.routes ?? [];
    targets.set(target.object, { ...target, routes: [...earlier, ...target.routes] });
  }
  return [...targets.values()];
}

function portProblem(target: IstioTarget, routing: Routing, objects: ObjectSet): string | undefined {
  if (routing.config.istio?.destinationRule) return undefined;
  const portless = target.routes
    .flatMap(({ route }) => canaryIn(target, route)?.destination ?? [])
    .find((canary) => lacksExperimentPort(routing, () => portBeside(canary, routing, objects) !== undefined));
  const [only, ...others] = portsOfService(routing, objects, routing.canaryService);
  return (
    portless &&
    noExperimentPort(routing, portless.port?.number ?? (others.length > 0 ? undefined : only?.port))
  );
}

function virtualServiceProblem(named: Named, routing: Routing, objects: ObjectSet) {
  const { field, ref, settings } = named;
  const both = settings.routes?.find((name) =>
    routing.config.managedRoutes?.some((each) => each.name === name),
  );
  if (both)
    return `${field}.routes: ${both} is also in managedRoutes, whose routes are removed after an update`;
  const target = targetOf(named, routing, objects);
  const problem = target
    ? (target.problem ?? missingDestination(target, routing) ?? portProblem(target, routing, objects))
    : 'does not exist';
  return problem && `${field}: VirtualService ${ref.namespace}/${ref.name} ${problem}`;
}

function sidesProblem(routing: Routing, objects: ObjectSet): string | undefined {
  const settings = routing.config.istio?.destinationRule;
  if (!settings) {
    const problem = missingService(routing);
    return problem && `istio: ${problem}, or a destinationRule`;
  }
  const { name, stableSubsetName, canarySubsetName, additionalSubsetNames = [] } = settings;
  const subsets = [stableSubsetName, canarySubsetName, ...additionalSubsetNames];
  const repeated = subsets.find((subset, index) => subsets.indexOf(subset) < index);
  if (repeated !== undefined) return `istio.destinationRule: subset ${repeated} is named twice`;
  const rule = ruleOf(routing, objects);
  if (!rule) return `istio.destinationRule: DestinationRule ${name} does not exist`;
  // An additional subset may belong to another rule.
  const missing = subsets.slice(0, 2).find((subset) => !subsetsOf(rule).some((each) => each.name === subset));
  if (missing !== undefined) return `istio.destinationRule: DestinationRule ${name} has no subset ${missing}`;
  return undefined;
}

function stepProblem(routing: Routing, objects: ObjectSet): string | undefined {
  const {
    stableSubsetName,
    canarySubsetName,
    additionalSubsetNames = [],
  } = routing.config.istio?.destinationRule ?? {};
  const clash = weightedTemplates(routing)
    .flatMap(({ service }) => service?.name ?? [])
    .find((name) => [stableSubsetName, canarySubsetName, ...additionalSubsetNames].includes(name));
  if (clash) return `istio.destinationRule: an experiment's Service is named ${clash}, as a subset is`;

  const added = stepsOf(routing).flatMap(
    ({ setHeaderRoute: header, setMirrorRoute: mirror }): MatchRoute[] => {
      if (header?.match?.length) return [{ name: header.name ?? '', header }];
      return mirror?.match?.length ? [{ name: mirror.name, mirror }] : [];
    },
  );
  const http = targetsOf(routing, objects)
    .flatMap(({ routes }) => routes)
    .flatMap(({ protocol, route }) => (protocol === 'http' ? [route] : []));
  if (added.length > 0 && http.length === 0)
    return 'istio: header and mirror routes need a VirtualService with an http route';
  const problem = added.map((route) => matchRouteProblem(route, http)).find(Boolean);
  return problem && `istio: ${problem}`;
}

export const istio: Router = {
  objects: (routing) =>
    [
      ...namedVirtualServices(routing).map(({ ref }) => ref),
      ruleRef(routing),
      ...serviceRefs(routing, routing.canaryService),
    ].flatMap((ref) => (ref?.name ? [ref] : [])),

  problem(routing, objects) {
    const { virtualService, virtualServices } = routing.config.istio ?? {};
    if (!virtualService === !virtualServices?.length) {
      return 'istio: needs exactly one of virtualService and virtualServices';
    }
    return (
      sidesProblem(routing, objects) ??
      namedVirtualServices(routing)
        .map((named) => virtualServiceProblem(named, routing, objects))
        .find((problem) => problem !== undefined) ??
      stepProblem(routing, objects)
    );
  },

  read(routing, objects) {
    const targets = targetsOf(routing, objects);
    const live = liveSplit(
      targets.flatMap((target) => sharesByRoute(target, routing)),
      targets.some((target) => managedRoutesOf(target, routing).length > 0),
    );
    const [rule, settings] = [ruleOf(routing, objects), routing.config.istio?.destinationRule];
    if (!rule || !settings) return live;
    const stable = subsetPointer(rule, settings.stableSubsetName, routing);
    const canary = subsetPointer(rule, settings.canarySubsetName, routing);
    return { ...live, pointers: { stable, canary } };
  },

  write(routing, objects, split) {
    const routes = targetsOf(routing, objects, split).flatMap((target) =>
      writeVirtualService(target, routing, split),
    );
    const rule = ruleOf(routing, objects);
    if (!rule) return routes;
    // A subset must exist for as long as a route names it. The rule takes one write a pass, so additions win.
    const added = addExperimentSubsets(rule, routing, split);
    return added.length > 0
      ? [...added, ...routes]
      : [...routes, ...removeExperimentSubsets(rule, routing, split)];
  },

  dismantle: (routing, objects) => istio.write(routing, objects, AT_REST),

  // istiod holds a change back for at most `PILOT_DEBOUNCE_MAX`, and usually for 0.1 s.
  settleSeconds: () => 10,
};
