import { isDeepStrictEqual } from 'node:util';
import type { Write } from '../../../plan/controller.ts';
import { patch } from '../../../plan/writes.ts';
import { AT_REST, liveSplit, servedExperiments, type Shares, sharesOf } from '../../backend-list.ts';
import { serviceRefs } from '../../experiment-port.ts';
import { experimentRecord } from '../../experiment-record.ts';
import type { Router, Routing, Split } from '../../router.ts';
import { weightChange } from '../../weight-change.ts';
import { ALB_SETTLE_SECONDS } from '../alb.ts';
import { headerRules, rulesFault, sameRules } from './header-rules.ts';
import { hasOthersNote, noteOn, withNote } from './note.ts';
import type { GatewayRule } from './objects.ts';
import { gatewayProblem } from './problems.ts';
import { GATEWAY_PLUGIN, settingsOf } from './settings.ts';
import { type GatewayTarget, targetsOf } from './targets.ts';
import { fittedBackends, isOnAws, limitOf } from './weights.ts';

/** The API promises no time. This is the longest of the proxies whose own is known: Istio's. */
export const GATEWAY_SETTLE_SECONDS = 10;

/** Rounded weights count as those that were asked for, unless they have since been changed. */
function sharesIn({ object, dialect }: GatewayTarget, rule: GatewayRule, routing: Routing): Shares {
  const backends = rule.backendRefs ?? [];
  const live = sharesOf(backends, dialect, routing.maxWeight);
  const noted = noteOn(object, routing);
  if (!noted || routing.maxWeight <= limitOf(object)) return live;
  const slack = (backends.length * routing.maxWeight) / limitOf(object);
  const isNear = (side: keyof Shares) =>
    Math.abs(live[side] - noted[side]) <= slack && (live[side] === 0) === (noted[side] === 0);
  return isNear('canary') && isNear('experiments') ? noted : live;
}

function rulesFor(target: GatewayTarget, routing: Routing, split: Split): GatewayRule[] {
  const { object, dialect, weighted, forHeaders } = target;
  const rules = target.rules.map((rule) =>
    weighted.some((each) => each.rule === rule)
      ? { ...rule, backendRefs: fittedBackends(object, rule.backendRefs ?? [], dialect, routing, split) }
      : rule,
  );
  const own = rules.filter((rule) => !forHeaders.includes(rule));
  const asked = split.routes.flatMap((route) =>
    target.takesHeaderRoutes && 'header' in route ? headerRules(route.name, route.header, weighted) : [],
  );
  // The API server would refuse the weights along with them. `problem` says why.
  const wanted = rulesFault(own, asked) ? [] : asked;
  return sameRules(forHeaders, wanted, target.ref.namespace) ? rules : [...own, ...wanted];
}

function labelsFor({ object }: GatewayTarget, routing: Routing, { canaryWeight }: Split) {
  const { label } = settingsOf(routing);
  if (!label || (canaryWeight === 0 && hasOthersNote(object, routing))) return undefined;
  const value = canaryWeight > 0 ? label.value : undefined;
  return object.metadata.labels?.[label.key] === value ? undefined : { [label.key]: value ?? null };
}

function noteFor({ object }: GatewayTarget, routing: Routing, split: Split, isChanging: boolean) {
  const experiments = servedExperiments(split).reduce((sum, { weight }) => sum + weight, 0);
  // Taking over a route that is right already needs no write.
  const isNeeded = isChanging || routing.maxWeight > limitOf(object) || noteOn(object, routing);
  const shares = { canary: split.canaryWeight, experiments };
  return withNote(object, routing, isNeeded && shares.canary + experiments > 0 ? shares : undefined);
}

function writeRoute(target: GatewayTarget, routing: Routing, split: Split): Write[] {
  const { ref, object } = target;
  const rules = rulesFor(target, routing, split);
  const isChanging = !isDeepStrictEqual(rules, target.rules);
  const present = rules.flatMap(({ backendRefs = [] }) => backendRefs.map(({ name }) => name));
  // A route that does not split is not ours to mark.
  const marked = target.weighted.length > 0 ? split : AT_REST;
  const labels = labelsFor(target, routing, marked);
  const annotations = {
    ...experimentRecord(object, isChanging ? split : AT_REST, present),
    ...noteFor(target, routing, marked, isChanging || labels !== undefined),
  };
  const metadata = { labels, annotations: Object.keys(annotations).length > 0 ? annotations : undefined };
  const changes = { metadata, spec: isChanging ? { rules } : undefined };
  return patch(ref.kind, object, changes, weightChange(routing, ref, split.canaryWeight));
}

export const gatewayApi: Router = {
  objects(routing) {
    const { routes, selectors } = settingsOf(routing);
    return [
      ...[...routes, ...selectors].map(({ ref }) => ref),
      ...serviceRefs(routing, routing.canaryService),
    ];
  },

  problem(routing, objects) {
    const found = gatewayProblem(routing, objects);
    return found && `plugins[${JSON.stringify(GATEWAY_PLUGIN)}]: ${found}`;
  },

  read(routing, objects) {
    const targets = targetsOf(routing, objects);
    return liveSplit(
      targets.flatMap((target) => target.weighted.map(({ rule }) => sharesIn(target, rule, routing))),
      targets.some(({ forHeaders }) => forHeaders.length > 0),
    );
  },

  write: (routing, objects, split) =>
    targetsOf(routing, objects, split).flatMap((target) => writeRoute(target, routing, split)),

  dismantle: (routing, objects) => gatewayApi.write(routing, objects, AT_REST),

  settleSeconds: (routing, objects = {}) =>
    targetsOf(routing, objects).some(({ object }) => isOnAws(object))
      ? ALB_SETTLE_SECONDS
      : GATEWAY_SETTLE_SECONDS,
};
