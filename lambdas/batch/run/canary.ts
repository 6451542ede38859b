import type { Run, StepRecord } from '../../../shared/api/kusionstack/run.ts';
import { secondsAfter } from '../../../shared/plan/time.ts';
import { MAX_PARTITION } from '../../../shared/workloads/accessor.ts';
import { type Estate, outageIn, setPartition, statusOf, titleOf, type Workload } from '../estate.ts';
import { Lanes } from '../traffic/lanes.ts';
import { isCopyOf, isSpent, pairsOf, removeCopy } from './copy.ts';
import { footprintOf } from './footprint.ts';
import { callHooks, forgetLastCall } from './hooks.ts';
import { type Work, isOver, making, type Pass, pause, report, together, walk } from './pass.ts';
import { awaitStatus, serve } from './serve.ts';
import { onEachTarget, releaseTargets } from './targets.ts';

/** Routes, Services and pods are not watched, so a canary with traffic is looked at this often. */
const RECHECK_SECONDS = 30;

export const hasCanaryToTend = ({ spec, status }: Run): boolean =>
  status?.canaryStatus ? !isOver(status.canaryStatus) : !!spec?.canary && !status?.batchStatus;

/** Whether the canary has been found good enough to serve, and has not yet been told to go. */
export const isOnTrial = ({ status }: Pass, { state, finishTime }: StepRecord) =>
  state === 'PostCanaryStepHook' ||
  (state === 'ResourceRecycling' && status.phase === 'Paused' && !finishTime);

export function runCanary(pass: Pass, estate: Estate, record: StepRecord): Work | undefined {
  const { targets = [], properties } = pass.run.spec?.canary ?? {};
  const step = { targets, stage: { canary: {} } };
  const review = { canary: { targets, properties } };
  return walk(pass, record, {
    '': () => undefined,
    Pending: () => onEachTarget(pass, estate, step, holdFirmly),
    PreCanaryStepHook: () => callHooks(pass, record, 'PreCanaryStepHook', review),
    Running: () => {
      record.targets = pairsOf(pass.run, estate).flatMap(({ copy }) => (copy ? statusOf(copy) : []));
      return onEachTarget(pass, estate, step) ?? serve(pass, estate, { mayGrow: true, mayStop: true });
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
function holdFirmly(workload: Workload): Work | undefined {
  const { accessor, object, updatedReplicas } = workload;
  if (updatedReplicas > 0 || accessor.obstacle(object)) return undefined;
  return making(setPartition(workload, MAX_PARTITION, `hold ${titleOf(workload)} while its canary runs`));
}

/** What a canary has shown is about its own template only, so a new template starts it again. */
export function restartIfSpent(pass: Pass, estate: Estate, record: StepRecord): void {
  const isJudged = record.state === 'PostCanaryStepHook' || record.state === 'ResourceRecycling';
  const spent = isJudged && !record.finishTime && pairsOf(pass.run, estate).find(isSpent);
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
  if (record.state === 'ResourceRecycling' && !onTrial && (record.finishTime || !pass.freeze)) {
    return removeCanary(pass);
  }
  const hold = serve(pass, estate, { mayGrow: onTrial && mayGrow, mayStop: false });
  const hasLanes = pass.run.spec?.canary?.traffic?.http ?? pass.sites.some(({ forked }) => forked.length > 0);
  const recheck = hasLanes ? { wakeAt: secondsAfter(pass.now, RECHECK_SECONDS) } : undefined;
  return together([hold && { ...hold, waitingFor: undefined }, recheck]);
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
