import type { HttpTraffic, Match, TypeRef, Webhook } from '../../shared/api/kusionstack/fields.ts';
import type { Rollout } from '../../shared/api/kusionstack/rollout.ts';
import { HOOK_TYPES, type Run, targetsOf } from '../../shared/api/kusionstack/run.ts';
import type { Strategy } from '../../shared/api/kusionstack/strategy.ts';
import type { Topology } from '../../shared/api/kusionstack/topology.ts';
import { between, notNegative, type Problems, under } from '../../shared/api/problems.ts';
import { parseUrl } from '../../shared/http/message.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { apiVersionOf, type Kind, type NewMeta } from '../../shared/kube/object.ts';
import { chosenSettleSeconds } from '../../shared/traffic/settling.ts';
import { type Amounts, isAmount, podsFor } from '../../shared/workloads/arithmetic.ts';
import { accessorFor } from '../../shared/workloads/index.ts';
import { inPlace } from './estate.ts';
import { footprintOf } from './run/footprint.ts';
import { GATE_NAME } from './run/gate.ts';
import { routers } from './traffic/routers.ts';

/** They keep a run, with a record of every step, within what the API server stores. */
export const LIMITS = { batches: 100, webhooks: 10, targets: 1000, topologies: 20 };

type Step = { traffic?: { http?: HttpTraffic } } & (Amounts | { targets: Amounts[] });

export function* rolloutProblems({ metadata, spec = {} }: Rollout): Problems {
  yield* settleProblems(metadata);
  yield* under('spec', selectionProblems(spec.workloadRef));
  if (!spec.strategyRef) yield 'spec.strategyRef: required';
  yield* oneOf('spec.triggerPolicy', spec.triggerPolicy || 'Auto', ['Auto', 'Manual']);
  yield* notNegative({ 'spec.historyLimit': spec.historyLimit });
  yield* atMost('spec.trafficTopologyRefs', spec.trafficTopologyRefs, LIMITS.topologies);
}

export function* strategyProblems(strategy: Strategy): Problems {
  const { batch, batchV2, canary, canaryV2, webhooks } = strategy;
  if (batch && batchV2) yield 'batchV2: cannot be set beside batch';
  if (batchV2 && canary) yield 'canary: goes with batch. Beside batchV2, use canaryV2';
  if (!batchV2 && canaryV2) yield 'canaryV2: goes with batchV2. Beside batch, use canary';
  const form = batchV2 ? 'V2' : '';
  yield* under(`batch${form}`, batchesProblems((batchV2 ?? batch)?.batches));
  const first = canaryV2 ?? canary;
  if (first) yield* under(`canary${form}`, stepProblems(first));
  yield* webhooksProblems(webhooks);
}

export function* runProblems({ metadata, spec }: Pick<Run, 'spec'> & { metadata?: NewMeta }): Problems {
  yield* settleProblems(metadata);
  yield* under('spec', runSpecProblems(spec));
  const { kind } = (metadata && footprintOf({ metadata })?.type) ?? {};
  if (kind && kind !== spec?.targetType?.kind)
    yield `spec.targetType: must stay ${kind} while there is a canary`;
}

function* settleProblems(metadata: NewMeta | undefined): Problems {
  const chosen = metadata && chosenSettleSeconds(metadata);
  if (chosen?.ok === false) yield chosen.problem;
}

function* runSpecProblems(spec: Run['spec'] = {}): Problems {
  const { targetType, batch, canary, webhooks, trafficTopologyRefs } = spec;
  yield* typeProblems('targetType', targetType);
  yield* under('batch', batchesProblems(batch?.batches));
  if (canary) yield* under('canary', stepProblems(canary));
  yield* webhooksProblems(webhooks);
  yield* atMost('trafficTopologyRefs', trafficTopologyRefs, LIMITS.topologies);
  if (targetsOf(spec).length > LIMITS.targets) {
    yield `batch: the steps have ${targetsOf(spec).length} targets in all, over the limit of ${LIMITS.targets}`;
  }
  const steps = (batch?.batches ?? []).map((step, index) => [`batch.batches[${index}]`, step] as const);
  for (const [field, step] of [['canary', canary] as const, ...steps]) {
    const twice = repeated(step?.targets.map(({ name, cluster }) => name + inPlace(cluster)) ?? []);
    if (twice) yield `${field}.targets: ${twice} is there twice`;
  }
}

export function* topologyProblems({ spec }: Topology): Problems {
  if (!spec) return yield 'spec: required';
  yield* under('spec', selectionProblems(spec.workloadRef));
  yield* oneOf('spec.trafficType', spec.trafficType, ['InCluster']);
  yield* kindProblems('spec.backend', spec.backend, [kinds.service]);
  const routeKinds = routers.map(({ kind }) => kind);
  for (const [index, route] of (spec.routes ?? []).entries()) {
    yield* kindProblems(`spec.routes[${index}]`, route, routeKinds);
  }
}

/** The first of `served` is the default. */
function* kindProblems(field: string, ref: Partial<TypeRef>, served: Kind[]): Problems {
  const names = served.map(({ kind }) => kind);
  yield* oneOf(`${field}.kind`, ref.kind ?? names[0], names);
  // Upstream's CRD gives an Ingress with no apiVersion the default, which is Gateway API's.
  if (ref.apiVersion) yield* oneOf(`${field}.apiVersion`, ref.apiVersion, served.map(apiVersionOf));
}

function* selectionProblems(ref: (TypeRef & { match: Match }) | undefined): Problems {
  yield* typeProblems('workloadRef', ref);
  if (!ref?.match.selector && !ref?.match.names?.length) yield 'workloadRef.match: needs a selector or names';
}

function* typeProblems(field: string, type: TypeRef | undefined): Problems {
  const accessor = accessorFor(type);
  if (!accessor.ok) yield `${field}: ${accessor.problem}`;
}

function* batchesProblems(batches: Step[] = []): Problems {
  if (batches.length === 0) yield 'batches: needs at least one batch';
  yield* atMost('batches', batches, LIMITS.batches);
  for (const [index, batch] of batches.entries()) yield* under(`batches[${index}]`, stepProblems(batch));
}

function* stepProblems(step: Step): Problems {
  if ('targets' in step) {
    if (step.targets.length === 0) yield 'targets: there is no workload in this step';
    for (const [index, each] of step.targets.entries())
      yield* under(`targets[${index}]`, amountsProblems(each));
  } else {
    yield* amountsProblems(step);
  }
  const { weight, matches, stableTraffic } = step.traffic?.http ?? {};
  yield* between('traffic.http.weight', weight, 0, 100);
  if (weight !== undefined && (matches?.length || stableTraffic)) {
    yield 'traffic.http.weight: cannot be set beside matches or stableTraffic';
  }
}

function* amountsProblems({ replicas, replicaSlidingWindow = 1 }: Amounts): Problems {
  for (const [field, amount] of Object.entries({ replicas, replicaSlidingWindow })) {
    if (isAmount(amount)) continue;
    yield `${field}: must be a number of pods or a percentage such as 25%, but is ${JSON.stringify(amount)}`;
  }
  if (podsFor(replicaSlidingWindow, 1) === 0) yield 'replicaSlidingWindow: a window of 0 would update no pod';
}

function* webhooksProblems(webhooks: Webhook[] = []): Problems {
  yield* atMost('webhooks', webhooks, LIMITS.webhooks);
  for (const [index, webhook] of webhooks.entries())
    yield* under(`webhooks[${index}]`, webhookProblems(webhook));
  const twice = repeated([GATE_NAME, ...webhooks.map(({ name = '' }) => name)]);
  if (twice) yield `webhooks: the name ${twice} is taken`;
}

function* webhookProblems(webhook: Webhook): Problems {
  const { name, hookTypes = [], clientConfig = {}, failureThreshold, failurePolicy, provider } = webhook;
  const { url = '', timeoutSeconds, periodSeconds } = clientConfig;
  if (!name) yield 'name: required';
  if (provider) yield `provider: ${provider} is not served. Give clientConfig.url instead`;
  if (hookTypes.length === 0) yield 'hookTypes: needs at least one';
  for (const type of hookTypes) yield* oneOf('hookTypes', type, HOOK_TYPES);
  yield* oneOf('failurePolicy', failurePolicy || 'Fail', ['Fail', 'Ignore']);
  yield* notNegative({ failureThreshold });
  yield* under('clientConfig', notNegative({ timeoutSeconds, periodSeconds }));
  try {
    parseUrl(url);
  } catch (error) {
    yield `clientConfig.url: ${(error as Error).message}`;
  }
}

function* oneOf(field: string, value: string | undefined, served: readonly string[]): Problems {
  if (!served.includes(value ?? '')) yield `${field}: ${value} is not served. Use ${served.join(' or ')}`;
}

function* atMost(field: string, list: unknown[] | undefined, limit: number): Problems {
  if (list && list.length > limit) yield `${field}: has ${list.length} entries, over the limit of ${limit}`;
}

const repeated = (names: string[]) => names.find((name, index) => names.indexOf(name) < index);
