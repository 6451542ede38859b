import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { standBack } from '../../shared/api/argo/leader.ts';
import { type Plan, type Results, type Write, writeId } from '../../shared/runtime/controller.ts';
import { earliest } from '../../shared/runtime/time.ts';
import { patchStatus } from '../../shared/runtime/writes.ts';
import type { Verdict, Verification } from '../../shared/traffic/verification.ts';
import { keepTrials, pruneTrials } from './analysis/upkeep.ts';
import { isAvailable, podsOf } from './pods.ts';
import { advance } from './progress/advance.ts';
import { type Release, replicasOf, warning, withStatus } from './release.ts';
import { isRestartPending, restartPods } from './restart.ts';
import { syncAntiAffinity } from './revisions/anti-affinity.ts';
import { claimReplicaSets } from './revisions/claim.ts';
import { syncEphemeralMetadata } from './revisions/ephemeral-metadata.ts';
import { pruneHistory } from './revisions/history.ts';
import { findCurrent } from './revisions/identify.ts';
import { createRevision, numberRevision } from './revisions/revision.ts';
import type { Observed, Snapshot } from './snapshot.ts';
import { createRefused, invalidSpec } from './status/blocked.ts';
import { progressDeadline, wasOurDelay } from './status/deadline.ts';
import { report } from './status/report.ts';
import { firstMove } from './strategies/course.ts';
import { keepServing } from './strategies/keep-serving.ts';
import { validate } from './validation/index.ts';
import { type Version, versionOf } from './version.ts';
import { scaleDownWorkload } from './workload.ts';

export function plan(snapshot: Snapshot, now: Date, results: Results<Verdict>): Plan<Verification> {
  switch (snapshot.state) {
    case 'gone':
      return { writes: [] };
    case 'contested':
      return standBack(snapshot.rival);
    case 'unreadable':
      return invalidSpec({ ...snapshot, now }, snapshot.problem);
    case 'observed':
      return planObserved(snapshot, now, results);
  }
}

/** Gets as far as a ReplicaSet for the template, or says why not. */
function planObserved(observed: Observed, now: Date, results: Results<Verdict>): Plan<Verification> {
  const { rollout, dryRun } = observed;
  const status = rollout.status ?? {};
  const subject = { object: rollout, status, now };
  const versions = versionsOf(observed, now);
  const current = findCurrent(observed, versions);
  const whileBlocked = (blocked: Plan): Plan => ({
    ...blocked,
    writes: [...blocked.writes, ...keepServing(observed, versions)],
  });

  const problem =
    validate(observed) ?? (!current && dryRun && 'problem' in dryRun ? dryRun.problem : undefined);
  if (problem) return whileBlocked(invalidSpec(subject, problem));

  const claims = claimReplicaSets(observed);
  if (claims.length > 0) return { writes: claims };
  if (current) {
    const facts = { ...observed, now, results, replicas: replicasOf(rollout), versions, current };
    return planRelease(withStatus(facts, status));
  }

  const writes = createRevision(observed, versions);
  const [creation] = writes;
  const refusal = creation && results.refusals.get(writeId(creation));
  if (!refusal) return { writes };
  if (refusal.status !== 409)
    return whileBlocked(createRefused(subject, creation.target.name, refusal.message));
  const after = { ...status, collisionCount: (status.collisionCount ?? 0) + 1 };
  const reason = `the name ${creation.target.name} is taken`;
  return { writes: patchStatus(argoKinds.rollout, rollout, { before: status, after }, { reason }) };
}

function versionsOf({ rollout, replicaSets, pods }: Observed, now: Date): Version[] {
  const isRestarting = isRestartPending(rollout, rollout.status);
  return replicaSets
    .map((replicaSet) => {
      const available = podsOf(pods, replicaSet).filter((pod) => isAvailable(pod, replicaSet, now));
      return versionOf(replicaSet, isRestarting ? available.length : undefined);
    })
    .sort((a, b) => b.revision - a.revision);
}

/**
 * One thing per pass: intent is saved first, then traffic or capacity moves, and the status is brought up to
 * date when nothing is left to move. What the server has refused is passed over, and reported.
 */
function planRelease(stored: Release): Plan<Verification> {
  const progress = advance(stored);
  const { release, transitions, course, wait } = progress;
  const { current, versions, now } = release;
  const status = report(progress);
  const restart = restartPods(release);
  const trials = keepTrials(release, course);
  const whenInPlace = (writes: Write[]) => (course.move.length > 0 ? [] : writes);

  const writes = firstMove(release, [
    numberRevision(stored),
    transitions.some(({ isSaved }) => !isSaved) || wasOurDelay(release, course) ? status : [],
    // Before it has pods, so that they are born with the right template.
    syncAntiAffinity(release),
    current.size === 0 && release.stable ? syncEphemeralMetadata(release, current) : [],
    course.move,
    transitions.length > 0 ? status : [],
    trials.writes,
    whenInPlace(restart.writes),
    ...versions.map((version) => syncEphemeralMetadata(release, version)),
    whenInPlace([...scaleDownWorkload(release), ...pruneHistory(release), ...pruneTrials(release)]),
    status,
  ]);
  const deadline = progressDeadline(release);
  const notices = [...refusalNotices(release), ...trials.notices];
  return {
    writes,
    calls: writes.length === 0 || writes === status ? course.calls : [],
    wakeAt: earliest(
      wait.until,
      course.wakeAt,
      restart.wakeAt,
      deadline && deadline > now ? deadline : undefined,
    ),
    waitingFor: notices[0]?.message ?? wait.waitingFor ?? restart.waitingFor,
    notices,
  };
}

/** A disruption budget's refusal is routine. Any other needs somebody's attention. */
function refusalNotices({ rollout, results }: Release) {
  return [...results.refusals]
    .filter(([, { status }]) => status !== 429 && status !== 409)
    .map(([write, { status, message }]) => ({
      ...warning(rollout, 'ReconciliationError', `The API server refused to ${write}: ${message}`),
      id: `${write} ${status} ${rollout.metadata.generation}`,
    }));
}
