import { setTimeout as sleep } from 'node:timers/promises';
import type { Kube } from '../../shared/kube/api.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { QUICK_SETTLING } from '../support/rollouts.ts';
import { Fleet, isIn, PODS } from './fleet.ts';
import { addIngress, addServices } from './shapes.ts';
import { median, percentile, repeat } from './statistics.ts';

/** Samples take turns among this many Rollouts, so that each command finds its own at rest. */
const ROLLOUTS = 5;
/** For what follows a sample to end before the next begins. */
const GAP_MS = 250;
const WEIGHT = 'nginx.ingress.kubernetes.io/canary-weight';

/** In milliseconds. */
export type Spread = { median: number; p99: number };
export type Latencies = Record<'release' | 'abort' | 'scale', Spread>;

async function timed(work: () => Promise<unknown>): Promise<number> {
  await sleep(GAP_MS);
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function behindNginx(rollout, fleet: Fleet): Promise<void> {
  const { name } = rollout.metadata;
  const services = await addServices(rollout, fleet);
  await addIngress(name, services.stableService, fleet);
  // Only the abort is timed, and that waits for no proxy.
  rollout.metadata.annotations = QUICK_SETTLING;
  rollout.spec.strategy.canary = {
    ...services,
    trafficRouting: { nginx: { stableIngress: name } },
    steps: [{ setWeight: 50 }, { pause: {} }],
  };
}

/** Sets up what the samples need, and returns a function that takes them. */
export async function latencyProbe(kube: Kube) {
  const [released, scaled, routed] = await Promise.all([
    Fleet.of(kube, 'released', ROLLOUTS),
    Fleet.of(kube, 'scaled', ROLLOUTS),
    Fleet.of(kube, 'routed', ROLLOUTS, behindNginx),
  ]);
  const [replicaSets, ingresses] = [scaled.mirror(kinds.replicaSet), routed.mirror(kinds.ingress)];
  const weightIs = (name: string, weight: number) =>
    ingresses.until(`${name}-${name}-canary`, ({ metadata }) => metadata.annotations[WEIGHT] === `${weight}`);
  await routed.release(routed.names, 'Paused');

  const samplers = {
    release: (name: string) => timed(() => released.release([name])),

    async scale(name: string) {
      const { spec, status } = await scaled.rollouts.until(name, isIn('Healthy'));
      const replicas = spec.replicas === PODS ? PODS + 1 : PODS;
      return timed(async () => {
        await scaled.patch(name, { spec: { replicas } });
        await replicaSets.until(`${name}-${status.stableRS}`, (each) => each.spec.replicas === replicas);
      });
    },

    async abort(name: string) {
      const ms = await timed(async () => {
        await routed.patch(name, { status: { abort: true } }, 'status');
        await weightIs(name, 0);
      });
      await routed.rollouts.until(name, isIn('Degraded'));
      await routed.patch(name, { status: { abort: false } }, 'status');
      await Promise.all([weightIs(name, 50), routed.rollouts.until(name, isIn('Paused'))]);
      return ms;
    },
  };

  async function spreadOf(command: keyof Latencies, count: number): Promise<Spread> {
    const samples = await repeat(count, (index) => samplers[command](released.names[index % ROLLOUTS]!));
    return { median: median(samples), p99: percentile(samples, 0.99) };
  }

  return {
    released,
    spreadOf,
    take: async (count: number): Promise<Latencies> => ({
      release: await spreadOf('release', count),
      abort: await spreadOf('abort', count),
      scale: await spreadOf('scale', count),
    }),
    close: () => [released, scaled, routed].forEach((fleet) => fleet.close()),
  };
}
