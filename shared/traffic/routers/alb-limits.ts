import { z } from 'zod';
import type { SetHeaderRoute } from '../../api/argo/rollout.ts';
import { actionOf, headerConditions, parseAnyCase } from './alb-actions.ts';
import type { Ingress, IngressPath } from './ingress.ts';

// AWS refuses a rule that passes these limits. The load balancer controller does not check them, and on a refusal
// it stops short of every later change to that load balancer, other teams' included.

const MAX_VALUES = { condition: 3, rule: 5 };
const MAX_LENGTH = { header: 40, value: 128 };
export const MAX_TARGET_GROUPS = 5;

/** It is a backend's name, and `conditions.NAME` must fit the 63 characters of an annotation's name. */
const ROUTE_NAME = /^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$/;

const list = z.array(z.unknown()).nullish();
const configSchema = z.object({ values: list, regexvalues: list });
const conditionsSchema = z.array(z.looseObject({ field: z.string() }));

/** The number of values in each condition of an annotation. */
const valuesIn = (json: string | undefined) =>
  (conditionsSchema.safeParse(parseAnyCase(json)).data ?? []).map((condition) => {
    const config = configSchema.safeParse(condition[`${condition.field.replaceAll('-', '')}config`]).data;
    return (config?.values?.length ?? 0) + (config?.regexvalues?.length ?? 0);
  });

/** The prefix `/a` becomes the patterns `/a` and `/a/*`. */
function patternsFor({ path, pathType }: IngressPath): number {
  if (!path) return 0;
  return pathType === 'Prefix' && path !== '/' ? 2 : 1;
}

/** Why AWS or the API server would refuse this route beside the action `root`, whose conditions it inherits. */
export function headerRouteFault(
  { spec }: Ingress,
  root: { name: string; conditions?: string },
  name: string,
  route: SetHeaderRoute,
): string | undefined {
  if (!ROUTE_NAME.test(name))
    return 'its name must start with a letter, and have at most 52 of a-z, 0-9 and "-"';
  for (const { headerName, headerValue } of route.match ?? []) {
    if (!headerValue.exact) return 'an ALB can match only exact values';
    if (/^host$/i.test(headerName)) return 'an ALB cannot match the Host header as a header';
    if (headerName.length > MAX_LENGTH.header || headerValue.exact.length > MAX_LENGTH.value)
      return `an ALB allows ${MAX_LENGTH.header} characters in a header's name, and ${MAX_LENGTH.value} in its value`;
  }
  const own = valuesIn(JSON.stringify(headerConditions(route)));
  const most = Math.max(...own);
  if (most > MAX_VALUES.condition)
    return `it has ${most} values for one header, and an ALB allows ${MAX_VALUES.condition}`;

  const shared = [...own, ...valuesIn(root.conditions)].reduce((sum, count) => sum + count, 0);
  for (const { host, http } of spec.rules ?? []) {
    for (const path of http?.paths.filter((each) => actionOf(each) === root.name) ?? []) {
      const total = shared + (host ? 1 : 0) + patternsFor(path);
      if (total <= MAX_VALUES.rule) continue;
      const counted = 'counting its headers, the host, the path (a Prefix is two) and inherited conditions';
      return `its rule for ${host ?? ''}${path.path ?? ''} would have ${total} condition values, ${counted}, and an ALB allows ${MAX_VALUES.rule}`;
    }
  }
  return undefined;
}
