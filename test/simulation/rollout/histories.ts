import fc from 'fast-check';
import { sometimes } from '../explore.ts';
import type { AppSpec } from './app.ts';
import { flaws, type Trouble } from './troubles.ts';
import { canaryScale, headerRoute, pause, services, via, weight } from './manifests.ts';

export interface Setup {
  spec: AppSpec;
  /** Applied once the first version has had time to come up. */
  updateTo?: string;
  verifyTargetGroups?: boolean;
  /** Ends the actions with an abort, before any trouble is mended. */
  endsInAbort?: boolean;
}

export type Action =
  | 'promote'
  | 'promoteFull'
  | 'abort'
  | 'retry'
  | 'unpinServices'
  | { image: string }
  | { replicas: number }
  | { paused: boolean }
  /** Replaces the steps of a canary. */
  | { steps: object[] }
  /** Replaces the routers and Services of a canary, and keeps its steps. */
  | { wiring: keyof typeof via | 'none' }
  | { strategy: object }
  | { trouble: Trouble }
  | { restartIn: number }
  /** Counts among the pods that there are. */
  | { losePod: number; unreadyFor?: number }
  | { stallPods: number }
  | { disruptionBudget: number }
  | { overwriteRouters: number };

const { constant, constantFrom, oneof, record } = fc;
const often = <T>(weight: number, arbitrary: fc.Arbitrary<T>) => ({ weight, arbitrary });
const merged = (...parts: fc.Arbitrary<object | undefined>[]) =>
  fc.tuple(...parts).map((values): any => Object.assign({}, ...values));

const replicas = constantFrom(2, 1, 0, 3, 4, 5, 10);
const weights = constantFrom(50, 0, 5, 20, 34, 80, 100).map(weight);
const pauses = constantFrom(undefined, 10, '1m').map(pause);
const scales = constantFrom(
  { replicas: 1 },
  { replicas: 3 },
  { weight: 50 },
  { matchTrafficWeight: true },
).map(canaryScale);
const stepLists = (...steps: fc.MaybeWeightedArbitrary<object>[]) =>
  fc.array(oneof(...steps), { maxLength: 5, size: 'max' });
const basicSteps = stepLists(often(3, weights), often(2, pauses));
const routedSteps = stepLists(
  often(5, weights),
  often(4, pauses),
  scales,
  constantFrom(true, true, false).map(headerRoute),
);

const roles = (candidate: string, promoted: string) =>
  constantFrom(
    { [candidate]: { labels: { role: 'new' } }, [promoted]: { labels: { role: 'live' } } },
    { [candidate]: { annotations: { trial: 'yes' } } },
  );
const antiAffinity = sometimes(
  constant({ antiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: {} } }),
  8,
);
const canaryExtras = [sometimes(roles('canaryMetadata', 'stableMetadata'), 8), antiAffinity];
const abortDelay = record({ abortScaleDownDelaySeconds: sometimes(constantFrom(0, 5, 100)) });
const delays = record({
  scaleDownDelaySeconds: sometimes(constantFrom(0, 5, 700)),
  scaleDownDelayRevisionLimit: sometimes(constantFrom(0, 1), 6),
});

/** Leaves out the steps that the routers cannot take. */
export function withServedSteps(canary: any): any {
  const { trafficRouting } = canary;
  const isServed = (step: any) =>
    step.setHeaderRoute ? trafficRouting?.managedRoutes : !step.setCanaryScale || trafficRouting;
  return { ...canary, steps: canary.steps.filter(isServed) };
}

const basicCanary = merged(
  record({ steps: basicSteps }),
  sometimes(constant(services), 2),
  constantFrom(
    {},
    { maxSurge: 1, maxUnavailable: 0 },
    { maxSurge: 0, maxUnavailable: 1 },
    { maxSurge: '100%', maxUnavailable: '50%' },
    { maxSurge: 0, maxUnavailable: '10%' },
  ),
  ...canaryExtras,
);
const routedCanary = merged(
  record({ steps: routedSteps }),
  constantFrom<object>(...Object.values(via)),
  oneof(often(2, delays), constant({ dynamicStableScale: true })),
  abortDelay,
  ...canaryExtras,
).map(withServedSteps);
const blueGreen = merged(
  record({
    activeService: constant('active'),
    previewService: sometimes(constant('preview'), 2),
    previewReplicaCount: sometimes(constantFrom(1, 3)),
    autoPromotionEnabled: sometimes(constant(false), 2),
    autoPromotionSeconds: sometimes(constant(15)),
  }),
  delays,
  abortDelay,
  sometimes(roles('previewMetadata', 'activeMetadata'), 8),
  antiAffinity,
);

const strategies = oneof(
  often(3, record({ canary: basicCanary })),
  often(5, record({ canary: routedCanary })),
  often(2, record({ blueGreen })),
);

const statuses = constantFrom(503, 403, 0);
const troubles: fc.Arbitrary<Trouble> = oneof(
  constantFrom<Trouble>('freeze', 'mend'),
  record({ flaw: constantFrom(...flaws) }),
  record({ refuseReplicaSets: statuses, andDryRuns: fc.boolean() }),
  record({
    refuseReads: constantFrom('Service', 'VirtualService', 'Ingress', 'RolloutBlock', 'Pod'),
    status: statuses,
  }),
);

export const setups: fc.Arbitrary<Setup> = record({
  spec: record({
    replicas,
    image: sometimes(constantFrom('broken', 'forbidden'), 12),
    strategy: strategies,
    settleSeconds: sometimes(constantFrom(2, 20), 4),
    minReadySeconds: sometimes(constant(5), 6),
    rollbackWindow: sometimes(constant({ revisions: 2 }), 4),
    revisionHistoryLimit: sometimes(constant(1), 6),
    progressDeadlineAbort: sometimes(constant(true), 6),
  }),
  updateTo: constantFrom(undefined, 'v2', 'v2', 'v2', 'v2', 'v2', 'broken'),
  verifyTargetGroups: sometimes(constant(true), 4),
  endsInAbort: sometimes(constant(true), 2),
});

export const actions: fc.Arbitrary<Action> = oneof(
  often(6, record({ image: constantFrom('v1', 'v1', 'v2', 'v3', 'v3', 'broken') })),
  often(8, constantFrom<Action>('promote', 'promote', 'promote', 'promoteFull', 'abort', 'abort', 'retry')),
  often(3, record({ replicas })),
  often(2, record({ paused: constantFrom(true, true, false) })),
  often(3, record({ losePod: fc.nat(11), unreadyFor: sometimes(constantFrom(20, 100), 2) })),
  often(2, record({ restartIn: constantFrom(0, 0, 30) })),
  often(4, record({ trouble: troubles })),
  record({ wiring: constantFrom<any>('none', ...Object.keys(via)) }),
  record({ strategy: strategies }),
  record({ steps: basicSteps }),
  record({ stallPods: constantFrom(40, 700) }),
  record({ disruptionBudget: constantFrom(1, 3, 100) }),
  record({ overwriteRouters: constantFrom(0, 50, 100) }),
  constant<Action>('unpinServices'),
);
