import { matchesSelector } from '../../../api/selector.ts';
import { lookup, lookupAll, type ObjectSet } from '../../../kube/object-set.ts';
import { type Dialect, missingSide, roleByService } from '../../backend-list.ts';
import { experimentPort } from '../../experiment-port.ts';
import { experimentServices } from '../../experiment-record.ts';
import type { Routing, Split } from '../../router.ts';
import { isHeaderRule, type WeightedRule } from './header-rules.ts';
import { noteOn } from './note.ts';
import type { BackendRef, GatewayRoute, GatewayRule } from './objects.ts';
import { type NamedRoute, settingsOf } from './settings.ts';

/** A route that exists, with its rules sorted by whose they are. */
export interface GatewayTarget extends NamedRoute {
  object: GatewayRoute;
  dialect: Dialect<BackendRef>;
  rules: GatewayRule[];
  weighted: WeightedRule[];
  forHeaders: GatewayRule[];
}

/**
 * Those that the settings name, and then those that a selector picks. One that loses its labels in mid-update stays
 * until the canary's weight is 0, or it would keep that weight for ever.
 */
export function routesOf(routing: Routing, objects: ObjectSet): NamedRoute[] {
  const { routes, selectors } = settingsOf(routing);
  const selected = selectors.flatMap(({ field, ref, selector }) =>
    lookupAll<GatewayRoute>(objects, ref)
      .filter(
        ({ metadata }) =>
          !routes.some((each) => each.ref.kind === ref.kind && each.ref.name === metadata.name),
      )
      .flatMap((route): NamedRoute[] => {
        const isMatch = matchesSelector(selector, route.metadata.labels);
        if (!isMatch && !noteOn(route, routing)) return [];
        const selection = isMatch ? 'matches' : 'matched';
        return [{ field, ref: { ...ref, name: route.metadata.name }, takesHeaderRoutes: false, selection }];
      }),
  );
  return [...routes, ...selected];
}

export function targetOf(
  named: NamedRoute,
  routing: Routing,
  objects: ObjectSet,
  split?: Split,
): GatewayTarget | undefined {
  const object = lookup<GatewayRoute>(objects, named.ref);
  if (!object) return undefined;
  const experiments = experimentServices(object, routing, split);
  const dialect: Dialect<BackendRef> = {
    defaultWeight: 1,
    roleOf: ({ name, namespace = routing.namespace }) =>
      namespace === routing.namespace ? roleByService(name, routing, experiments) : 'other',
    experimentBeside(canary, { service: name, template }) {
      const port = experimentPort(routing, objects, canary.port, template);
      return port === undefined ? undefined : { ...canary, name, port };
    },
  };
  const rules = object.spec?.rules ?? [];
  const weighted = rules.flatMap((rule) => {
    const { backendRefs = [] } = rule;
    const canary = backendRefs.find((backend) => dialect.roleOf(backend) === 'canary');
    return canary && !missingSide(backendRefs, dialect) ? [{ rule, canary }] : [];
  });
  const forHeaders = named.takesHeaderRoutes ? rules.filter((rule) => isHeaderRule(rule, routing)) : [];
  return { ...named, object, dialect, rules, weighted, forHeaders };
}

export const targetsOf = (routing: Routing, objects: ObjectSet, split?: Split): GatewayTarget[] =>
  routesOf(routing, objects).flatMap((named) => targetOf(named, routing, objects, split) ?? []);
