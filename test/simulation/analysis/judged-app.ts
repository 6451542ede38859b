import { analysisController } from '../../../lambdas/analysis/controller.ts';
import type { MeasurementCall } from '../../../lambdas/analysis/perform.ts';
import { experimentController } from '../../../lambdas/experiment/controller.ts';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { analysis } from '../../../shared/catalog/analysis.ts';
import { experiment } from '../../../shared/catalog/experiment.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { imageOf } from '../model/workloads.ts';
import type { Installed, World } from '../model/world.ts';
import { App, type AppSpec } from '../rollout/app.ts';
import { CapacityMonitor } from '../rollout/capacity.ts';
import { CommandMonitor } from '../rollout/commands.ts';
import type { Route } from '../rollout/data-plane.ts';
import { HASH, named, NAMESPACE } from '../rollout/manifests.ts';
import { installRollout } from '../rollout/subject.ts';

export const INTERVAL_SECONDS = 20;

const args = [{ name: 'hash', valueFrom: { podTemplateHashValue: 'Latest' } }];
/** Measures twice. */
export const check = { templates: [{ templateName: 'check' }], args };
/** Measures until it is terminated. */
export const watch = { templates: [{ templateName: 'watch' }], args };
export const trial = (weight?: number) => ({
  experiment: {
    templates: [{ name: 'trial', specRef: 'canary', weight }],
    analyses: [{ name: 'check', templateName: 'check', args, requiredForCompletion: true }],
    scaleDownDelaySeconds: 0,
  },
});

/** The metric source. Every version measures well, except the images `faulty` and `silent`. */
export class Metrics {
  /** Overrides by image. */
  readonly phases: Record<string, string> = { faulty: 'Failed', silent: 'Inconclusive' };
  readonly lastSuccessAt = new Map<string, number>();
  downUntil = 0;

  measure({ clock, store }: World, order: MeasurementCall) {
    const hash = order.args.find(({ name }) => name === 'hash')?.value;
    const replicaSet = store.all(kinds.replicaSet).find(({ metadata }) => metadata.labels[HASH] === hash);
    const image = replicaSet ? imageOf(replicaSet) : 'silent';
    const phase = clock.now < this.downUntil ? 'Error' : (this.phases[image] ?? 'Successful');
    if (phase === 'Successful') this.lastSuccessAt.set(image, clock.now);
    const now = timestamp(new Date(clock.now));
    return { phase, value: phase === 'Failed' ? '0.4' : undefined, startedAt: now, finishedAt: now };
  }
}

const metricsIn = new WeakMap<World, Metrics>();

export function installJudges(world: World): Installed[] {
  const metrics = new Metrics();
  metricsIn.set(world, metrics);
  const perform = async (order: MeasurementCall) => metrics.measure(world, order);
  return [
    ...installRollout({}),
    { entry: analysis, controller: { ...analysisController, perform } },
    { entry: experiment, controller: experimentController },
  ];
}

const isExperimental = ({ metadata }: any) => /-trial(-|$)/.test(metadata.name);

/** A Rollout with templates to judge it by. An experiment's pods are not counted as its own. */
export class JudgedApp extends App {
  constructor(world: World, spec: AppSpec) {
    for (const [name, count] of Object.entries({ check: 2, watch: undefined })) {
      const provider = { web: { url: 'http://metrics.example/{{args.hash}}' } };
      const metrics = [{ name, count, interval: `${INTERVAL_SECONDS}s`, provider }];
      const metadata = { name, namespace: NAMESPACE };
      world.store.create(argoKinds.analysisTemplate, {
        metadata,
        spec: { args: [{ name: 'hash' }], metrics },
      });
    }
    super(world, spec);
    world.monitors.push(new CapacityMonitor(this), new CommandMonitor(this));
  }

  /** Changes the metric of the template `check` or `watch`, for the runs that are yet to start. */
  setMetric(template: string, fields: object): void {
    const ref = named(argoKinds.analysisTemplate, template);
    const [metric] = this.world.store.get(ref).spec.metrics;
    this.world.store.merge(ref, { spec: { metrics: [{ ...metric, ...fields }] } });
  }

  get metrics(): Metrics {
    return metricsIn.get(this.world)!;
  }

  get runs(): any[] {
    return this.world.store.all(argoKinds.analysisRun);
  }

  get experiments(): any[] {
    return this.world.store.all(argoKinds.experiment);
  }

  get experimentPods(): any[] {
    return super.pods().filter(isExperimental);
  }

  override get replicaSets(): any[] {
    return super.replicaSets.filter((replicaSet) => !isExperimental(replicaSet));
  }

  /** An experiment's share is on loan from stable, which must be able to take it back. `VerdictMonitor` checks its pods. */
  protected override judged(route: Route): Route {
    const trials = super.replicaSets.filter(isExperimental).map(({ metadata }) => metadata.labels[HASH]);
    const shares: Route['shares'] = new Map();
    for (const [hash, share] of route.shares) {
      const owner = trials.includes(hash) ? this.status.stableRS : hash;
      shares.set(owner, (shares.get(owner) ?? 0) + share);
    }
    return { ...route, shares };
  }

  override pods(image?: string): any[] {
    return super.pods(image).filter((pod) => !isExperimental(pod));
  }

  terminateRuns(): void {
    for (const run of this.runs) {
      this.world.store.merge(named(argoKinds.analysisRun, run.metadata.name), { spec: { terminate: true } });
    }
  }

  /** The plugin passes an inconclusive step by itself. */
  override promote(): void {
    const { canary, controllerPause, currentStepIndex } = this.status;
    if (canary?.currentStepAnalysisRunStatus?.status !== 'Inconclusive' || !controllerPause)
      return super.promote();
    const status = { pauseConditions: null, controllerPause: false, currentStepIndex: currentStepIndex + 1 };
    this.world.store.merge(named(argoKinds.rollout), { status }, 'status');
  }
}
