import { z } from 'zod';
import { type Dialect, reweighted, type Shares, sharesOf, weightOf } from '../../backend-list.ts';
import type { Routing, Split } from '../../router.ts';
import type { BackendRef, GatewayRoute } from './objects.ts';

// Weights are only proportions, so those too large for the consumer can be written smaller.

/** The CRDs refuse more. */
const API_LIMIT = 1_000_000;
/** The AWS Load Balancer Controller refuses more, as AWS itself does. */
const AWS_LIMIT = 999;

const statusSchema = z.object({ parents: z.array(z.object({ controllerName: z.string() })) });

const controllersOf = ({ status }: GatewayRoute) =>
  statusSchema.safeParse(status).data?.parents.map(({ controllerName }) => controllerName) ?? [];

export const isOnAws = (route: GatewayRoute): boolean =>
  controllersOf(route).some((name) => name.split('/')[0]?.endsWith('.k8s.aws'));

export const limitOf = (route: GatewayRoute): number => (isOnAws(route) ? AWS_LIMIT : API_LIMIT);

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

/** The same proportions within the limit, if there are such. Dropping zeros keeps them easy to read. */
function reduced(weights: number[], limit: number): number[] | undefined {
  const common = weights.reduce(gcd, 0) || 1;
  const tens = Array.from({ length: 10 }, (_, power) => 10 ** power).filter((each) => common % each === 0);
  const divisor = [...tens, common].find((each) => Math.max(...weights) / each <= limit);
  return divisor === undefined ? undefined : weights.map((weight) => weight / divisor);
}

/** The nearest proportions within the limit. None but 0 becomes 0. */
const rounded = (weights: number[], limit: number): number[] =>
  weights.map((weight) => weight && Math.max(1, Math.round((weight * limit) / Math.max(...weights))));

/** A rule's backends for this split, with weights that the route's consumer takes. */
export function fittedBackends(
  route: GatewayRoute,
  backends: BackendRef[],
  dialect: Dialect<BackendRef>,
  { maxWeight }: Routing,
  split: Split,
): BackendRef[] {
  const exact = reweighted(backends, dialect, split, maxWeight);
  const ours = exact.filter((each) => dialect.roleOf(each) !== 'other');
  const weights = ours.map(({ weight = dialect.defaultWeight }) => weight);
  // A route that no controller has reported on may yet be AWS's. But beside another backend, size has a meaning.
  const mayBeOnAws = controllersOf(route).length === 0 && weightOf(exact, dialect, 'other') === 0;
  const limit = limitOf(route);
  const fitted =
    (mayBeOnAws && reduced(weights, AWS_LIMIT)) || (reduced(weights, limit) ?? rounded(weights, limit));
  return exact.map((backend) => {
    const weight = fitted[ours.indexOf(backend)];
    return weight === undefined || weight === (backend.weight ?? dialect.defaultWeight)
      ? backend
      : { ...backend, weight };
  });
}

/** A share may be written this far from what a step asks, in proportion. */
const TOLERANCE = 0.01;

/** Why the steps' weights cannot be written to a rule with these backends. */
export function weightsProblem(
  route: GatewayRoute,
  backends: BackendRef[],
  dialect: Dialect<BackendRef>,
  routing: Routing,
  stepWeights: number[],
): string | undefined {
  const { maxWeight } = routing;
  const limit = limitOf(route);
  if (maxWeight <= limit) return undefined;
  const takes = `takes weights up to ${limit}`;
  if (weightOf(backends, dialect, 'other') > 0)
    return `${takes}, and maxTrafficWeight ${maxWeight} cannot be scaled down beside another backend's weight`;
  const tooFine = stepWeights.find((canaryWeight) => {
    const fitted = fittedBackends(route, backends, dialect, routing, {
      canaryWeight,
      experiments: [],
      routes: [],
    });
    const { canary }: Shares = sharesOf(fitted, dialect, maxWeight);
    return Math.abs(canary - canaryWeight) > TOLERANCE * Math.min(canaryWeight, maxWeight - canaryWeight);
  });
  return tooFine === undefined
    ? undefined
    : `${takes}, which cannot express a share of ${tooFine} in ${maxWeight}`;
}
