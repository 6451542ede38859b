import { lookup, type ObjectSet } from '../../../kube/object-set.ts';
import type { Ref } from '../../../kube/object.ts';
import { AT_REST, liveSplit, missingService } from '../../backend-list.ts';
import type { Router, Routing } from '../../router.ts';
import { stepsOf, weightedTemplates } from '../../steps.ts';
import {
  addExperimentSubsets,
  removeExperimentSubsets,
  subsetPointer,
  subsetsOf,
} from './destination-rule.ts';
import { type DestinationRule, istioKinds, type VirtualService } from './objects.ts';
import { selectRoutes, type VirtualServiceSettings } from './selection.ts';
import {
  managedRoutesOf,
  missingDestination,
  sharesByRoute,
  type Target,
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

/** One for each VirtualService that exists, however many times it is listed, since it gets one write. */
function targetsOf(routing: Routing, objects: ObjectSet): Target[] {
  const targets = new Map<VirtualService, Target>();
  for (const { ref, settings } of namedVirtualServices(routing)) {
    const object = lookup<VirtualService>(objects, ref);
    if (!object) continue;
    const earlier = targets.get(object)?.routes ?? [];
    targets.set(object, { object, routes: [...earlier, ...selectRoutes(object, settings, routing).routes] });
  }
  return [...targets.values()];
}

function virtualServiceProblem({ field, ref, settings }: Named, routing: Routing, objects: ObjectSet) {
  const both = settings.routes?.find((name) =>
    routing.config.managedRoutes?.some((each) => each.name === name),
  );
  if (both)
    return `${field}.routes: ${both} is also in managedRoutes, whose routes are removed after an update`;
  const object = lookup<VirtualService>(objects, ref);
  const target = object && { object, ...selectRoutes(object, settings, routing) };
  const problem = target ? (target.problem ?? missingDestination(target, routing)) : 'does not exist';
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
  const { stableSubsetName, canarySubsetName } = routing.config.istio?.destinationRule ?? {};
  const clash = weightedTemplates(routing)
    .flatMap(({ service }) => service?.name ?? [])
    .find((name) => name === stableSubsetName || name === canarySubsetName);
  if (clash) return `istio.destinationRule: an experiment's Service is named ${clash}, as a subset is`;

  const adds = stepsOf(routing).some((step) => (step.setHeaderRoute ?? step.setMirrorRoute)?.match?.length);
  const selected = targetsOf(routing, objects).flatMap(({ routes }) => routes);
  if (!adds || selected.some(({ protocol }) => protocol === 'http')) return undefined;
  return 'istio: header and mirror routes need a VirtualService with an http route';
}

export const istio: Router = {
  objects: (routing) =>
    [...namedVirtualServices(routing).map(({ ref }) => ref), ruleRef(routing)].flatMap((ref) =>
      ref?.name ? [ref] : [],
    ),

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
    const routes = targetsOf(routing, objects).flatMap((target) =>
      writeVirtualService(target, routing, split),
    );
    const rule = ruleOf(routing, objects);
    if (!rule) return routes;
    // A subset must exist for as long as a route names it. The rule takes one write a pass, so additions win.
    const added = addExperimentSubsets(rule, split);
    return added.length > 0
      ? [...added, ...routes]
      : [...routes, ...removeExperimentSubsets(rule, routing, split)];
  },

  dismantle(routing, objects) {
    const rule = ruleOf(routing, objects);
    return rule ? removeExperimentSubsets(rule, routing, AT_REST) : [];
  },

  settleSeconds: () => 10,
};
