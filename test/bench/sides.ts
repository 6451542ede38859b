import { EventEmitter } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { devNull } from 'node:os';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type LocalCluster, startCluster } from '../../infra/local/cluster/index.ts';
import type { RunnerEvents } from '../../infra/local/events.ts';
import { startLink } from '../../infra/local/link.ts';
import { formatLog } from '../../infra/local/log-format.ts';
import { findPrograms } from '../../infra/local/programs.ts';
import { type Runner, startRunner } from '../../infra/local/runner.ts';
import { chooseControllers } from '../../shared/install/controllers.ts';
import { crdsFor, installCrds } from '../../shared/install/crds.ts';
import type { Intake } from '../../shared/plan/choices.ts';
import { startArgo } from '../peer/argo.ts';
import { until } from '../support/until.ts';
import { Meter } from './meter.ts';

/** Both controllers sign in as this administrator, so that neither is slowed by priority and fairness. */
export const USER = 'controller';

/** Added to every call, in milliseconds. */
export const DELAYS = { sqs: 15, dynamodb: 5, events: 15, kubernetes: 5 };

/** A controller on a control plane of its own. */
export interface Side {
  cluster: LocalCluster;
  /** Resolves when the controller has nothing left to do. */
  rest(): Promise<void>;
  stop(): Promise<void>;
}

export interface TowpathSide extends Side {
  runner: Runner;
  meter: Meter;
}

const startControlPlane = () =>
  startCluster({ audit: true, prepare: (kube) => installCrds(kube, crdsFor(chooseControllers())) });

/** Longer than the watcher holds back a key. */
const QUIET_MS = 1500;

export async function argo(binary: string, flags: string[] = []): Promise<Side> {
  const cluster = await startControlPlane();
  const controller = await startArgo(cluster, { binary: resolve(binary), flags, user: USER, log: devNull });
  return {
    cluster,
    rest: () => untilStill(async () => (await requestsSince(cluster, 0)).all),
    stop: () => controller.stop().then(() => cluster.stop()),
  };
}

export async function towpath({ intake = 'watch' as Intake, delayed = false } = {}): Promise<TowpathSide> {
  const cluster = await startControlPlane();
  const path = await cluster.kubeconfigFor(USER, ['system:masters']);
  const link = delayed ? await startLink(cluster.url, DELAYS.kubernetes) : undefined;
  if (link) await writeFile(path, (await readFile(path, 'utf8')).replace(cluster.url, link.url));

  const events: RunnerEvents = new EventEmitter();
  const meter = new Meter(events);
  // A figure means little if something was failing meanwhile.
  events.on('log', (line) => ['WARN', 'ERROR'].includes(line.level) && console.error(formatLog(line)));
  const runner = await startRunner({
    intake,
    events,
    node: (await findPrograms(['node'])).node,
    kubeconfigFor: async () => ({ path }),
    administrator: async () => ({ path: cluster.kubeconfig }),
    async beforeCall(name, action) {
      meter.called(name, action);
      if (delayed) await sleep(DELAYS[action.split(':')[0]!]);
    },
  });
  const { queue, resync } = runner.controller('rollout');
  const isDrained = async () =>
    (await Promise.all([queue.inspect(), resync.queue.inspect()])).every(
      ({ ready, inflight }) => ready.length + inflight.length === 0,
    );
  return {
    cluster,
    runner,
    meter,
    async rest() {
      await until('the queues are drained', isDrained, { timeoutMs: 600_000 });
      await untilStill(async () => runner.invocations().rollout!);
    },
    async stop() {
      await runner.stop();
      link?.close();
      await cluster.stop();
    },
  };
}

async function untilStill(count: () => Promise<number>): Promise<void> {
  for (let before; before !== (before = await count());) await sleep(QUIET_MS);
}

/** The controller's requests, from the audit log. Its watches and the renewals of its own Lease are left out. */
export async function requestsSince(cluster: LocalCluster, start: number) {
  const requests = (await cluster.requests()).filter(
    ({ user, verb, objectRef, requestReceivedTimestamp }) =>
      user.username === USER &&
      Date.parse(requestReceivedTimestamp) >= start &&
      verb !== 'watch' &&
      (objectRef?.resource !== 'leases' || verb === 'list'),
  );
  const writes = requests.filter(({ verb }) => verb !== 'get' && verb !== 'list');
  const events = writes.filter(({ objectRef }) => objectRef?.resource === 'events');
  return { all: requests.length, writes: writes.length - events.length };
}

export async function using<S extends Side, T>(starting: Promise<S>, work: (side: S) => Promise<T>) {
  const side = await starting;
  try {
    return await work(side);
  } finally {
    await side.stop();
  }
}
