import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Write } from '../../../shared/runtime/controller.ts';
import { gatewayKinds } from '../../../shared/traffic/routers/gateway-api/objects.ts';
import { demand, type Monitor } from '../model/world.ts';
import type { App } from './app.ts';

const podsIn = (amount: number | string, total: number) =>
  Math.min(
    total,
    typeof amount === 'number' ? amount : Math.ceil((total * Number(amount.slice(0, -1))) / 100),
  );

/** Checks each write against the strategy, the hooks' own log and the routes. It shares no code with the planner. */
export class BatchMonitor implements Monitor {
  readonly #app: App;
  /** As the pass could have read them. */
  #read = { isFrozen: false, endpoints: new Map<string, number>() };
  #routedBefore: string[] = [];

  constructor(app: App) {
    this.#app = app;
  }

  reading(): void {
    const slices = this.#app.workloads.flatMap(({ store, cluster }) =>
      store
        .all(kinds.endpointSlice)
        .map(({ metadata, endpoints }) => [`${cluster}/${metadata.name}`, endpoints.length] as const),
    );
    this.#read = {
      isFrozen: !!this.#app.get(shipperKinds.rolloutBlock, 'freeze'),
      endpoints: new Map(slices),
    };
    this.#routedBefore = this.#app.workloads.flatMap(({ cluster }) =>
      this.#routed(cluster).map((name) => `${cluster}/${name}`),
    );
  }

  writing(): void {}

  wrote(write: Write): void {
    const { runs, events, given } = this.#app;
    const unfinished = runs.filter(({ status }) => !/Succeeded|Canceled/.test(status?.phase));
    demand(unfinished.length <= 1, 'One run at a time', () => `there are ${unfinished.length}`);
    if (write.events?.length) {
      const answered = events.filter(({ reason }) => reason.startsWith('Command')).length;
      demand(
        answered <= given.commands,
        'No command is doubled',
        () => `${answered} answers to ${given.commands}`,
      );
    }
    if (write.reason.startsWith('set the partition')) this.#checkRelease(write);
    if (this.#app.spec.strategy.canary?.traffic) this.#checkRoutes(write);
  }

  #checkRelease({ target, cluster }: Write): void {
    const { activeRun: run, spec, hooks, workloads } = this.#app;
    const promise = 'No pod is updated before its batch';
    const { phase, error, canaryStatus, batchStatus } = run?.status ?? {};
    demand(phase === 'Progressing' && !error, promise, () => `the run is ${phase}`);
    demand(!this.#read.isFrozen, promise, () => 'there is a freeze');
    demand(
      !spec.strategy.canary || /Succeeded|Skipped/.test(canaryStatus.state),
      promise,
      () => 'the canary is not over',
    );

    const index = batchStatus.currentBatchIndex;
    const { replicas, replicaSlidingWindow = '100%', breakpoint } = spec.strategy.batch.batches[index];
    const { store } = workloads.find((each) => each.cluster === cluster)!;
    const set = store.get(target);
    const total = set.spec.replicas;
    const released = total - (set.spec.updateStrategy.rollingUpdate?.partition ?? 0);
    // A pod that is lost after the read lowers the count by one.
    const most = Math.min(
      podsIn(replicas, total),
      set.status.updatedReplicas + 1 + podsIn(replicaSlidingWindow, total),
    );
    demand(
      released <= most,
      promise,
      () => `${released} pods are released, and batch ${index} allows ${most}`,
    );

    const own = this.#app.events
      .filter(({ about }) => about.uid === run.metadata.uid)
      .map(({ message }) => message);
    const pausedAt = own.findIndex((message) => message.includes(`breakpoint before batch ${index + 1} `));
    const isContinued = pausedAt >= 0 && own.slice(pausedAt).includes('Applied the command "continue"');
    demand(!breakpoint || isContinued, promise, () => `the breakpoint of batch ${index} was not continued`);

    const isApproved = hooks.calls.some(
      ({ review: { spec: asked }, code }) =>
        code === 'OK' &&
        asked.rolloutID === run.metadata.name &&
        asked.hookType === 'PreBatchStepHook' &&
        (asked.batch.batchIndex ?? 0) === index,
    );
    demand(!spec.strategy.webhooks || isApproved, promise, () => `no hook has approved batch ${index}`);
  }

  #checkRoutes({ op, target, cluster }: Write): void {
    const promise = 'No route without pods';
    const routed = this.#routed(cluster);
    if (op === 'delete' && target.kind === kinds.service) {
      demand(
        !routed.includes(target.name),
        promise,
        () => `a route names the deleted Service ${target.name}`,
      );
    }
    if (target.kind === kinds.statefulSet && (op === 'create' || op === 'delete')) {
      demand(
        routed.join() === 'web-stable',
        promise,
        () => `a canary came or went while the route named ${routed.join()}`,
      );
    }
    const isNew = routed.includes('web-canary') && !this.#routedBefore.includes(`${cluster}/web-canary`);
    if (target.kind === gatewayKinds.http && isNew) {
      demand(
        this.#read.endpoints.get(`${cluster}/web-canary`),
        promise,
        () => 'the canary Service has no endpoints',
      );
    }
  }

  #routed(cluster?: string): string[] {
    const { store } = this.#app.workloads.find((each) => each.cluster === cluster)!;
    const rules = this.#app.get(gatewayKinds.http, 'web', store)?.spec.rules ?? [];
    return rules.flatMap(({ backendRefs }) => backendRefs.map(({ name }) => name));
  }
}
