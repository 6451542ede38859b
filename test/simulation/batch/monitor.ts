import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { demand, type Monitor } from '../model/world.ts';
import type { App } from './app.ts';

const podsIn = (amount: number | string, total: number) =>
  Math.min(
    total,
    typeof amount === 'number' ? amount : Math.ceil((total * Number(amount.slice(0, -1))) / 100),
  );

/** Checks each write against the strategy and the hooks' own log. It shares no code with the planner. */
export class BatchMonitor implements Monitor {
  readonly #app: App;
  /** As the pass could have read it. */
  #wasFrozen = false;

  constructor(app: App) {
    this.#app = app;
  }

  reading(): void {
    this.#wasFrozen = !!this.#app.get(shipperKinds.rolloutBlock, 'freeze');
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
  }

  #checkRelease({ target, cluster }: Write): void {
    const { activeRun: run, spec, hooks, workloads } = this.#app;
    const promise = 'No pod is updated before its batch';
    const { phase, error, canaryStatus, batchStatus } = run?.status ?? {};
    demand(phase === 'Progressing' && !error, promise, () => `the run is ${phase}`);
    demand(!this.#wasFrozen, promise, () => 'there is a freeze');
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
}
