import { type Estate, matches, titleOf, type Workload } from '../estate.ts';
import { Lanes } from '../traffic/lanes.ts';
import type { CanarySite } from '../traffic/site.ts';
import { isSpent, keepCopy, type Pair, pairProblem, pairsOf, removeCopy, resizeCopy } from './copy.ts';
import { type Work, making, type Pass, stop, together } from './pass.ts';

const UNCOVERED =
  "canary.traffic is set, but no TrafficTopology in trafficTopologyRefs selects one of the canary's targets";

export function awaitStatus(workloads: Workload[]): Work | undefined {
  const unobserved = workloads.find(({ isObserved }) => !isObserved);
  return unobserved && { waitingFor: `the status of ${titleOf(unobserved)} to catch up with its spec` };
}

/**
 * Brings the canary up in each cluster. Unless it `mayGrow`, it only cares for what is running:
 * it takes traffic from a canary that should have none, labels new pods, and follows the workloads' sizes.
 * Unless it `mayStop` the run, what it cannot work with is only a warning.
 */
export function serve(
  pass: Pass,
  estate: Estate,
  { mayGrow, mayStop }: { mayGrow: boolean; mayStop: boolean },
): Work | undefined {
  const { run, sites, settling } = pass;
  const all = pairsOf(run, estate);
  const http = run.spec?.canary?.traffic?.http;
  const topologies = (http && pass.topologies.ok ? pass.topologies.value : []).flatMap(({ spec }) =>
    spec?.workloadRef.kind === estate.accessor.kind.kind ? spec : [],
  );
  const covering = (pairs: Pair[]) =>
    topologies.filter(({ workloadRef }) => pairs.some(({ stable }) => matches(workloadRef.match, stable)));
  const isUncovered = http && estate.unreachable.size === 0 && covering(all).length === 0;

  function inCluster(site: CanarySite): Work | undefined {
    const pairs = all.filter(({ stable }) => stable.cluster === site.cluster);
    const sized = pairs.filter(({ replicas }) => replicas > 0);
    const lanes = new Lanes(site, settling, covering(sized), http);
    const spent = site.copies.filter((copy) => !pairs.some((pair) => pair.copy === copy && !isSpent(pair)));
    const live = pairs.filter(({ copy }) => copy && site.copies.includes(copy) && !spent.includes(copy));
    const emptying = live.filter(({ replicas }) => replicas === 0).flatMap(resizeCopy);

    const hasPods =
      spent.length + emptying.length === 0 && sized.every(({ copy }) => copy?.updatedAvailableReplicas);
    // A new template may be the repair of a stable lane that has no pods, so it cannot wait for any.
    const isStandingIn = !pairs.some(isSpent) && emptying.length === 0 && !!lanes.awaitStable();
    const caring = together([
      (hasPods && lanes.mayKeepCanary) || isStandingIn ? undefined : lanes.withdrawCanary(),
      lanes.tend(),
      making(live.filter(({ replicas }) => replicas > 0).flatMap(resizeCopy)),
      making(emptying) && (lanes.drainCanary() ?? making(emptying)),
    ]);
    if (!mayGrow) return together([caring, lanes.notice()]);
    const problem = isUncovered
      ? UNCOVERED
      : (pairs.map((pair) => pairProblem(run, pair)).find(Boolean) ?? lanes.problem());
    if (problem) return mayStop ? stop(problem) : together([caring, { warning: problem }]);

    const replacing = making(spent.flatMap(removeCopy));
    return (
      caring ??
      lanes.notice() ??
      lanes.prepare() ??
      awaitStatus(pairs.map(({ stable }) => stable)) ??
      (replacing && (lanes.drainCanary() ?? replacing)) ??
      together(pairs.map((pair) => keepCopy(pass, pair))) ??
      lanes.routeToCanary()
    );
  }
  return together(sites.map(inCluster));
}
