import { isDeepStrictEqual } from 'node:util';
import type { SetHeaderRoute } from '../../../api/argo/rollout.ts';
import type { Routing } from '../../router.ts';
import type { BackendRef, HeaderMatch, GatewayRule } from './objects.ts';

/** A rule that splits traffic between the two Services. */
export interface WeightedRule {
  rule: GatewayRule;
  canary: BackendRef;
}

/** The limits of the HTTPRoute and GRPCRoute CRDs. */
const MAX_RULES = 16;
const MAX_MATCHES = 128;
const MAX_HEADERS = 16;
const RULE_NAME = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

/**
 * Whether a rule is one that `headerRules` or the plugin made. Standard CRDs before 1.4 drop a rule's name, and
 * old versions of the plugin gave none, so an unnamed rule is judged by its shape.
 */
export function isHeaderRule({ name, matches, backendRefs = [] }: GatewayRule, routing: Routing): boolean {
  const managed = routing.config.managedRoutes?.map((route) => route.name) ?? [];
  if (managed.length === 0 || backendRefs.length !== 1) return false;
  const service = backendRefs[0]?.name;
  if (name === undefined) {
    return (
      service === routing.canaryService && !!matches?.length && matches.every((each) => each.headers?.length)
    );
  }
  return (
    managed.includes(name) ||
    (service === routing.canaryService && managed.includes(name.replace(/-\d+$/, '')))
  );
}

/** The API has no match by prefix, so a prefix becomes a pattern. */
function headerMatches({ match = [] }: SetHeaderRoute): HeaderMatch[] {
  return match.map(({ headerName: name, headerValue: { exact, prefix, regex } }) => {
    if (exact) return { type: 'Exact', name, value: exact };
    const value = prefix ? `${prefix.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}.*` : regex;
    return { type: 'RegularExpression', name, value };
  });
}

/** A copy of each weighted rule, narrowed to the headers. Having more conditions, it outranks its original. */
export const headerRules = (name: string, route: SetHeaderRoute, weighted: WeightedRule[]): GatewayRule[] =>
  weighted.map(({ rule, canary }, index) => ({
    ...rule,
    name: index === 0 ? name : `${name}-${index}`,
    matches: (rule.matches?.length ? rule.matches : [{}]).map((match) => ({
      ...match,
      headers: [...(match.headers ?? []), ...headerMatches(route)],
    })),
    backendRefs: [{ ...canary, weight: 1 }],
  }));

/** Whether the same requests go to the same place, in the same way. Order is left out, since every rule leads to the canary. */
export function sameRules(live: GatewayRule[], wanted: GatewayRule[], routeNamespace?: string): boolean {
  const effect = ({ filters = [], backendRefs = [], ...rest }: GatewayRule) => ({
    ...rest,
    name: undefined,
    filters,
    backends: backendRefs.map(({ name, namespace = routeNamespace, port, weight, filters: own = [] }) => [
      name,
      namespace,
      port,
      weight !== 0,
      own,
    ]),
  });
  return isDeepStrictEqual(new Set(live.map(effect)), new Set(wanted.map(effect)));
}

/** Why the API server would refuse the user's `own` rules together with the `added` ones. */
export function rulesFault(own: GatewayRule[], added: GatewayRule[]): string | undefined {
  if (added.length === 0) return undefined;
  for (const { name = '', matches = [] } of added) {
    if (!RULE_NAME.test(name)) return `cannot name a rule ${JSON.stringify(name)}: use a-z, 0-9, "-" and "."`;
    if (own.some((rule) => rule.name === name))
      return `has a weighted rule named ${name}, as a header route is`;
    for (const { headers = [] } of matches) {
      const names = headers.map((header) => header.name.toLowerCase());
      const twice = names.find((header, index) => names.indexOf(header) < index);
      if (twice) return `cannot match the header ${twice} twice in one rule, as header route ${name} would`;
      if (names.length > MAX_HEADERS)
        return `would match ${names.length} headers in header route ${name}, over the limit of ${MAX_HEADERS}`;
    }
  }
  const all = [...own, ...added];
  if (all.length > MAX_RULES)
    return `would have ${all.length} rules with its header routes, over the limit of ${MAX_RULES}`;
  const matches = all.flatMap((rule) => rule.matches ?? []).length;
  if (matches > MAX_MATCHES)
    return `would have ${matches} matches with its header routes, over the limit of ${MAX_MATCHES}`;
  return undefined;
}

/** The first fault that these steps would come to. */
export function headerRulesProblem(steps: SetHeaderRoute[], weighted: WeightedRule[], own: GatewayRule[]) {
  const inForce = new Map<string, GatewayRule[]>();
  for (const step of steps) {
    const { name = '', match = [] } = step;
    inForce.set(name, match.length > 0 ? headerRules(name, step, weighted) : []);
    const fault = rulesFault(own, [...inForce.values()].flat());
    if (fault) return fault;
  }
  return undefined;
}
