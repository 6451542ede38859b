import type { Run, StepRecord } from '../../../shared/api/kusionstack/run.ts';
import { secondsAfter } from '../../../shared/plan/time.ts';
import { MAX_PARTITION } from '../../../shared/workloads/accessor.ts';
import { type Estate, outageIn, setPartition, statusOf, titleOf, type Workload } from '../estate.ts';
import { Lanes } from '../traffic/lanes.ts';
import { isCopyOf, isSpent, pairsOf, removeCopy } from './copy.ts';
import { footprintOf } from './footprint.ts';
import { callHooks, withoutLastCall } from './hooks.ts';
import {
  andThen,
  isOver,
  making,
  type Pass,
  paused,
  recordOf,
  reporting,
  together,
  type Turn,
  walk,
  withRecord,
  withStatus,
  type Work,
} from './pass.ts';
import { awaitStatus, serve } from './serve.ts';
import { holdOf } from './share.ts';
import { onEachTarget, releaseTargets } from './targets.ts';

/** Routes, Services and pods are not watched, so a canary with traffic is looked at this often. */
const RECHECK_SECONDS = 30;

/** A run whose spec could not be read at first has a status, and has still to begin. */
export const hasCanaryToBegin = ({ spec, status }: Run): boolean =>
  !!spec?.canary && !status?.canaryStatus && !status?.batchStatus?.records?.some(({ state }) => state);

export const hasCanaryToTend = (run: Run): boolean =>
  run.status?.canaryStatus ? !isOver(run.status.canaryStatus) : hasCanaryToBegin(run);

/** Whether the canary has been found good enough to serve, and has not yet been told to go. */
export const isOnTrial = ({ status }: Pass, { state, finishTime }: StepRecord) =>
  state === 'PostCanaryStepHook' ||
  (state === 'ResourceRecycling' && status.phase === 'Paused' && !finishTime);

export function runCanary(start: Pass, estate: Estate): Turn {
  const { targets = [], properties } = start.run.spec?.canary ?? {};
  const step = { targets, stage: { canary: {} } };
  const review = { canary: { targets, properties } };
  return walk(start, 'canary', {
    '': (pass) => ({ pass }),
    Pending: (pass) => ({ pass, work: onEachTarget(pass, estate, step, holdFirmly) }),
    PreCanaryStepHook: (pass) => callHooks(pass, 'PreCanaryStepHook', review),
    Running: (pass) => ({
      pass: withRecord(pass, 'canary', {
        targets: pairsOf(pass.run, estate).flatMap(({ copy }) => (copy ? statusOf(copy) : [])),
      }),
      work: onEachTarget(pass, estate, step) ?? serve(pass, estate, { mayGrow: true, mayStop: true }),
    }),
    PostCanaryStepHook: (pass) =>
      andThen(callHooks(pass, 'PostCanaryStepHook', review), (called) => ({
        pass: paused(called, 'Paused with the canary serving'),
      })),
    ResourceRecycling: (pass) => ({ pass, work: removeCanary(pass) ?? releaseTargets(pass) }),
  });
}

/** At the webhook's partition, a workload that grew would put the untried template among its stable pods. */
function holdFirmly(workload: Workload): Work | undefined {
  const { accessor, object, updatedReplicas } = workload;
  if (updatedReplicas > 0 || accessor.obstacle(object)) return undefined;
  return making(setPartition(workload, MAX_PARTITION, `hold ${titleOf(workload)} while its canary runs`));
}

/** What a canary has shown is about its own template only, so a new template starts it again. */
export function restartedIfSpent(pass: Pass, estate: Estate): Pass {
  const record = recordOf(pass, 'canary');
  const isJudged = record.state === 'PostCanaryStepHook' || record.state === 'ResourceRecycling';
  const spent = isJudged && !record.finishTime && pairsOf(pass.run, estate).find(isSpent);
  if (!spent || (spent.copy?.object.metadata.deletionTimestamp && !isOnTrial(pass, record))) return pass;
  const resumed = record.state === 'ResourceRecycling' ? withStatus(pass, { phase: 'Progressing' }) : pass;
  const webhooks = record.webhooks?.filter(({ hookType }) => hookType !== 'PostCanaryStepHook');
  return reporting(
    withoutLastCall(withRecord(resumed, 'canary', { state: 'Running', webhooks })),
    'CanaryRestarted',
    `The canary no longer stands for ${titleOf(spent.stable)}, so it starts again`,
  );
}

/**
 * Looks after what is running, whatever the run's steps are waiting for. The lanes follow the pods, and a canary
 * that has been told to go does so. `mayGrow` is false while something stops the run's progress.
 */
export function tendCanary(
  pass: Pass,
  estate: Estate,
  record: StepRecord,
  mayGrow: boolean,
): Work | undefined {
  const onTrial = isOnTrial(pass, record);
  if (isOver(record)) return undefined;
  if (record.state === 'ResourceRecycling' && !onTrial && (record.finishTime || !holdOf(pass))) {
    return removeCanary(pass);
  }
  const work = serve(pass, estate, { mayGrow: onTrial && mayGrow, mayStop: false });
  const hasLanes = pass.run.spec?.canary?.traffic?.http ?? pass.sites.some(({ forked }) => forked.length > 0);
  const recheck = hasLanes ? { wakeAt: secondsAfter(pass.now, RECHECK_SECONDS) } : undefined;
  return together([work && { ...work, waitingFor: undefined }, recheck]);
}

/** Undoes `serve`, going by labels alone, so that it works whatever has become of the targets and topologies. */
export function removeCanary(pass: Pass): Work | undefined {
  const { run, estate, status, sites, settling } = pass;
  const recorded = [...(footprintOf(run)?.clusters.keys() ?? [])].map((cluster) => ({ cluster }));
  const outage = outageIn(estate, [...(run.spec?.canary?.targets ?? []), ...recorded]);
  const isCanceled = status.phase === 'Canceling';
  const isApproved = !isCanceled && !status.canaryStatus?.finishTime;
  const inClusters = sites.map((site) => {
    const lanes = new Lanes(site, settling);
    const stable = (estate?.workloads ?? []).filter((each) =>
      site.copies.some((copy) => isCopyOf(each, copy)),
    );
    const removing = making(site.copies.flatMap(removeCopy));
    const leaving =
      (isCanceled && stable.some(({ replicas }) => replicas > 0) ? lanes.awaitStable() : undefined) ??
      lanes.withdrawCanary() ??
      // A template that came with the approval has not been approved, and shows only once the status has caught up.
      (isApproved ? awaitStatus(stable) : undefined) ??
      (removing && (lanes.drainCanary() ?? removing)) ??
      lanes.rejoin();
    return together([leaving, lanes.tend()]);
  });
  return together([...inClusters, outage ? { waitingFor: outage } : undefined]);
}
