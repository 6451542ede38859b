import type { Run, StepRecord } from '../../../shared/api/kusionstack/run.ts';
import { secondsAfter } from '../../../shared/runtime/time.ts';
import { MAX_PARTITION } from '../../../shared/workloads/accessor.ts';
import {
  type Estate,
  find,
  matches,
  outageIn,
  setPartition,
  statusOf,
  titleOf,
  type Workload,
} from '../estate.ts';
import type { Network } from '../snapshot.ts';
import { Lanes } from '../traffic/lanes.ts';
import { belongsTo, isSpent, keepCopy, type Pair, pairOf, pairProblem, removeCopy } from './copy.ts';
import { callHooks, forgetLastCall } from './hooks.ts';
import { type Hold, isOver, making, type Pass, pause, report, stop, together, walk } from './pass.ts';
import { onEachTarget, releaseTargets } from './targets.ts';

/** Routes, Services and pods are not watched, so a canary with traffic is looked at this often. */
const RECHECK_SECONDS = 30;

export const hasCanaryToTend = ({ spec, status }: Run): boolean =>
  !!spec?.canary && !isOver(status?.canaryStatus ?? {});

/** Whether the canary has been found good enough to serve, and has not yet been told to go. */
const isOnTrial = ({ status }: Pass, { state, finishTime }: StepRecord) =>
  state === 'PostCanaryStepHook' ||
  (state === 'ResourceRecycling' && status.phase === 'Paused' && !finishTime);

export function runCanary(pass: Pass, estate: Estate, record: StepRecord): Hold | undefined {
  const { targets = [], properties } = pass.run.spec?.canary ?? {};
  const step = { targets, stage: { canary: {} } };
  const review = { canary: { targets, properties } };
  return walk(pass, record, {
    '': () => undefined,
    Pending: () => onEachTarget(pass, estate, step, holdFirmly),
    PreCanaryStepHook: () => callHooks(pass, record, 'PreCanaryStepHook', review),
    Running: () => {
      record.targets = pairsOf(pass, estate).flatMap(({ copy }) => (copy ? statusOf(copy) : []));
      return onEachTarget(pass, estate, step) ?? serve(pass, estate, { mayGrow: true });
    },
    PostCanaryStepHook: () => {
      const hold = callHooks(pass, record, 'PostCanaryStepHook', review);
      if (!hold) pause(pass, 'Paused with the canary serving');
      return hold;
    },
    ResourceRecycling: () => removeCanary(pass) ?? releaseTargets(pass),
  });
}

/** At the webhook's partition, a workload that grew would put the untried template among its stable pods. */
function holdFirmly(workload: Workload): Hold | undefined {
  const { accessor, object, updatedReplicas } = workload;
  if (updatedReplicas > 0 || accessor.obstacle(object)) return undefined;
  return making(setPartition(workload, MAX_PARTITION, `hold ${titleOf(workload)} while its canary runs`));
}

/** What a canary has shown is about its own template only, so a new template starts it again. */
export function restartIfSpent(pass: Pass, estate: Estate, record: StepRecord): void {
  const isJudged = record.state === 'PostCanaryStepHook' || record.state === 'ResourceRecycling';
  const spent = isJudged && !record.finishTime && pairsOf(pass, estate).find(isSpent);
  if (!spent || (spent.copy?.object.metadata.deletionTimestamp && !isOnTrial(pass, record))) return;
  if (record.state === 'ResourceRecycling') pass.status.phase = 'Progressing';
  record.state = 'Running';
  record.webhooks = record.webhooks?.filter(({ hookType }) => hookType !== 'PostCanaryStepHook');
  forgetLastCall(pass);
  report(
    pass,
    'CanaryRestarted',
    `The canary no longer stands for ${titleOf(spent.stable)}, so it starts again`,
  );
}

/** While the run waits for something else, the lanes must still follow the pods. */
export function tendCanary(pass: Pass, estate: Estate, record: StepRecord): Hold | undefined {
  const { status, freeze, now } = pass;
  const isAtRest = status.phase === 'Paused' || !!status.error || !!freeze;
  const onTrial = isOnTrial(pass, record);
  if (!onTrial && !(isAtRest && record.state === 'Running')) return undefined;
  const hold = serve(pass, estate, { mayGrow: onTrial && !freeze });
  const recheck = pass.run.spec?.canary?.traffic?.http && { wakeAt: secondsAfter(now, RECHECK_SECONDS) };
  return together([hold && { writes: hold.writes, wakeAt: hold.wakeAt }, recheck]);
}

const pairsOf = ({ run }: Pass, estate: Estate): Pair[] =>
  (run.spec?.canary?.targets ?? []).flatMap((target) => {
    const stable = find(estate, target);
    return stable ? pairOf(estate, stable, target) : [];
  });

/** Unless it `mayGrow`, it only takes traffic away from a canary that has lost its pods, and labels new pods. */
function serve(pass: Pass, estate: Estate, { mayGrow }: { mayGrow: boolean }): Hold | undefined {
  const { run, networks } = pass;
  const all = pairsOf(pass, estate);
  const http = run.spec?.canary?.traffic?.http;
  if (!pass.topologies.ok) return undefined;
  const topologies = (http ? pass.topologies.value : []).flatMap(({ spec }) =>
    spec?.workloadRef.kind === estate.accessor.kind.kind ? spec : [],
  );
  const covering = (pairs: Pair[]) =>
    topologies.filter(({ workloadRef }) => pairs.some(({ stable }) => matches(workloadRef.match, stable)));
  if (http && covering(all).length === 0) {
    return stop(
      "canary.traffic is set, but no TrafficTopology in trafficTopologyRefs selects one of the canary's targets",
    );
  }

  const inCluster = ([cluster, network]: [string, Network]): Hold | undefined => {
    if (estate.unreachable.has(cluster)) return undefined;
    const pairs = all.filter(({ stable }) => stable.cluster === cluster);
    const sized = pairs.filter(({ replicas }) => replicas > 0);
    const lanes = new Lanes(pass, cluster, network, covering(sized), http);
    const problem = pairs.map((pair) => pairProblem(run, pair)).find(Boolean) ?? lanes.problem();
    if (problem) return stop(problem);

    const spent = pairs.flatMap((pair) => (pair.copy && isSpent(pair) ? pair.copy : []));
    const hasPods = spent.length === 0 && sized.every(({ copy }) => copy?.updatedAvailableReplicas);
    const keepsTraffic = lanes.isCanaryRouted && hasPods && lanes.canCanaryServe;
    const withdrawing = keepsTraffic ? undefined : lanes.withdrawCanary();
    if (!mayGrow) return withdrawing ?? lanes.labelPods();

    // Every route must name the stable lane before a canary pod exists, since the original Service selects both.
    const preparing =
      withdrawing ?? lanes.labelPods() ?? lanes.fork() ?? lanes.route({ toCanary: keepsTraffic });
    const unobserved = pairs.find(({ stable }) => !stable.isObserved);
    return (
      preparing ??
      (unobserved && {
        waitingFor: `the status of ${titleOf(unobserved.stable)} to catch up with its spec`,
      }) ??
      making(spent.flatMap(removeCopy)) ??
      together(pairs.map((pair) => keepCopy(pass, pair))) ??
      lanes.route({ toCanary: true })
    );
  };
  return together([...networks].map(inCluster));
}

/** Undoes `serve`, going by labels alone, so that it works whatever has become of the targets and topologies. */
export function removeCanary(pass: Pass): Hold | undefined {
  const { run, estate, networks, status } = pass;
  const outage = outageIn(estate, run.spec?.canary?.targets ?? []);
  const inClusters = [...networks].map(([cluster, network]) => {
    if (estate?.unreachable.has(cluster)) return undefined;
    const lanes = new Lanes(pass, cluster, network);
    const copies = (estate?.workloads ?? []).filter(
      (each) => each.cluster === cluster && belongsTo(run, each.object),
    );
    return (
      (status.phase === 'Canceling' ? lanes.awaitStable() : undefined) ??
      lanes.withdrawCanary() ??
      making(copies.flatMap(removeCopy)) ??
      lanes.rejoin()
    );
  });
  return together([...inClusters, outage ? { waitingFor: outage } : undefined]);
}
