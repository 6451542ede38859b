import { shipperKinds } from '../../shared/api/shipper/kinds.ts';
import { shipperBlockOn } from '../../shared/delivery/blocks.ts';
import { isTrue } from '../../shared/delivery/conditions.ts';
import { holding, holdOn, type Rules } from '../../shared/delivery/hold.ts';
import type { Plan, Results, Write } from '../../shared/plan/controller.ts';
import { earliest, secondsAfter } from '../../shared/plan/time.ts';
import { eventAbout } from '../../shared/plan/writes.ts';
import { nextToSettle } from '../../shared/traffic/settling.ts';
import { keepFootprint } from './application/footprint.ts';
import { planHistory, reopen } from './application/history.ts';
import { letGo } from './application/mark.ts';
import { editionOf } from './candidate.ts';
import { releaseOf } from './members/anchor.ts';
import { uninstall } from './members/leftovers.ts';
import { keepSelectors } from './members/selector.ts';
import { saveSightings } from './members/settling.ts';
import { butRefused, untilRefused } from './refusals.ts';
import { schedule } from './scheduling/schedule.ts';
import type { Gone, Ruled, Snapshot } from './snapshot.ts';
import { report } from './status/report.ts';
import { holdOnRelease } from './status/standing.ts';
import { endStrayRuns, planAdvance } from './strategy/advance.ts';
import { planMoves } from './strategy/moves.ts';
import { type Survey, surveyOf } from './survey.ts';

/** For faults whose end no watch would see, such as a repository's. */
const RETRY_SECONDS = 30;

export function plan(snapshot: Snapshot, now: Date, results: Results, rules: Rules): Plan {
  if (snapshot.state === 'gone') return clearAway(snapshot);
  const { application: object, blocks } = snapshot;
  const holdAt: Ruled['holdAt'] = (version, share) =>
    holdOn(
      rules,
      { object, edition: editionOf(version), share, block: shipperBlockOn(version.release, blocks) },
      now,
    );
  return planApplication({ ...snapshot, holdAt }, now, results);
}

function planApplication(snapshot: Ruled, now: Date, results: Results): Plan {
  const { lineage, charts, resolution, analysis } = snapshot;
  const survey = surveyOf(snapshot, now, results);
  const course = lineage.isClear ? survey.course : undefined;
  const scheduling = new Map(lineage.versions.map((version) => [version, schedule(version, snapshot)]));
  const advance = course ? planAdvance({ ...survey, snapshot, course, now }) : { writes: [] };

  // A pass makes the first of these that has anything to do. So members follow only what has been saved, and
  // status tells only of what has been tried.
  const decisions = [
    reopen(snapshot, now),
    planHistory(snapshot, now),
    ...[...scheduling.values()].map(({ writes }) => writes),
    keepFootprint(snapshot),
    saveSightings(snapshot, survey.settling),
    advance.writes,
    lineage.isClear ? endStrayRuns(snapshot, course) : [],
  ].map((writes) => untilRefused(writes, results));
  decisions.push(butRefused(course ? planMoves({ ...survey, course }) : [], results));
  const refusal = decisions.find((each) => each.refusal)?.refusal;
  const { writes: status, ...standing } = report({ snapshot, survey, scheduling, advance, refusal, now });
  const memberWrites = [...butRefused(keepSelectors(snapshot), results).writes, ...upkeepOf(survey)];
  const stages = [...decisions.map(({ writes }) => writes), memberWrites, status];

  // The runtime retries a cluster that is down, but minutes apart.
  const isUrgent = !course?.isFinished || isTrue(snapshot.application.status, 'Aborting');
  const mayMend =
    [resolution, ...charts.values()].some((each) => each?.ok === false && each.isPassing) ||
    survey.sites.some(
      ({ installation, problem }) => installation.mayMend || (isUrgent && problem !== undefined),
    );
  const newest = lineage.versions.at(-1);
  return {
    ...standing,
    holds:
      newest && !newest.isComplete
        ? holding(
            snapshot.application,
            editionOf(newest),
            holdOnRelease(newest, { snapshot, survey, scheduling }),
          )
        : [],
    trouble: !analysis.ok && analysis.mayPass ? analysis.problem : undefined,
    writes: stages.find((writes) => writes.length > 0) ?? [],
    wakeAt: earliest(
      advance.wakeAt,
      nextToSettle(survey.settling),
      mayMend ? secondsAfter(now, RETRY_SECONDS) : undefined,
    ),
  };
}

/** Labels go before sizes, since they decide which pods a shrinking Deployment keeps. */
const upkeepOf = ({ sites, leftovers }: Survey): Write[] => [
  ...sites.flatMap(({ traffic }) => traffic.writes),
  ...sites.flatMap(({ capacity }) => capacity.writes),
  ...leftovers.flatMap(({ writes }) => writes),
  ...sites.flatMap(({ installation }) => installation.writes),
];

/** A Release that outlives its Application, as with `--cascade=orphan`, keeps what it installed. */
function clearAway({ releases, members }: Gone): Plan {
  const staying = releases.filter(({ metadata }) => !metadata.deletionTimestamp);
  const names = new Set(staying.map(({ metadata }) => metadata.name));
  const down = [...members].flatMap(([cluster, read]) => (read.ok ? [] : `${cluster} (${read.problem})`));
  const unmanaged = {
    type: 'Warning' as const,
    reason: 'NoApplication',
    message: 'Nothing keeps this Release up until its Application exists',
  };
  const uninstalling = [...members].flatMap(([cluster, read]) =>
    (read.ok ? read.value : [])
      .filter((anchor) => !names.has(releaseOf(anchor)))
      .flatMap((anchor) => uninstall(cluster, anchor)),
  );
  return {
    writes: [...uninstalling, ...releases.flatMap(letGo)],
    waitingFor:
      down.length > 0 ? `an answer from ${down.join(', ')}, to clear what is left there` : undefined,
    notices: staying
      .filter(({ metadata }) => !metadata.ownerReferences?.length)
      .map((release) => ({ ...eventAbout(shipperKinds.release, release, unmanaged), id: unmanaged.reason })),
  };
}
