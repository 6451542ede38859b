import { argoKinds } from '../../shared/api/argo/kinds.ts';
import type { Rules } from '../../shared/delivery/hold.ts';
import { standBack } from '../../shared/delivery/rival.ts';
import { type Plan, type Results, writeId } from '../../shared/plan/controller.ts';
import { patchStatus } from '../../shared/plan/writes.ts';
import { chosenSettleSeconds } from '../../shared/traffic/settling.ts';
import type { Answer, Question } from './calls.ts';
import { planCare } from './care.ts';
import { withGroupAborted } from './group.ts';
import { planUpdate } from './plan-update.ts';
import { claimReplicaSets } from './revisions/claim.ts';
import { trialReplicaSet } from './revisions/dry-run.ts';
import { findCurrent } from './revisions/identify.ts';
import { createRevision } from './revisions/revision.ts';
import { type Situation, situationOf } from './situation.ts';
import type { Live, Observed, Snapshot } from './snapshot.ts';
import { needsRewiring, termsOf, under } from './terms.ts';
import { validate } from './validation/index.ts';

export function plan(snapshot: Snapshot, now: Date, results: Results<Answer>, rules: Rules): Plan<Question> {
  if (snapshot.state === 'gone') return { writes: [] };
  if (snapshot.state === 'contested') return standBack(snapshot.rival);
  const own = planOwn(snapshot, now, results, rules);
  return { ...own, writes: withGroupAborted(own.writes, snapshot, now) };
}

function planOwn(
  snapshot: Extract<Snapshot, Live>,
  now: Date,
  results: Results<Answer>,
  rules: Rules,
): Plan<Question> {
  const [unread] = snapshot.unread;
  if (snapshot.state === 'observed' && !unread) {
    return planObserved(situationOf(withSlowDryRun(snapshot, results), now, results, rules));
  }
  const problem = snapshot.state === 'unreadable' ? snapshot.problem : undefined;
  const care = planCare(
    situationOf(snapshot, now, results, rules),
    problem ? { kind: 'invalid', problem } : { kind: 'trouble', problem: unread?.problem ?? '' },
  );
  return { ...care, trouble: unread?.problem };
}

const dryRunId = ({ templateHash }: Observed) => `dry run ${templateHash}`;

function withSlowDryRun(observed: Observed, results: Results<Answer>): Observed {
  const result = observed.dryRun?.verdict === 'slow' ? results.calls.get(dryRunId(observed)) : undefined;
  if (!result) return observed;
  if (!result.ok) return { ...observed, dryRun: { verdict: 'unanswered', problem: result.error } };
  return 'verdict' in result.value ? { ...observed, dryRun: result.value } : observed;
}

/** Gets as far as a ReplicaSet for the template. At each obstacle on the way, what is live is looked after instead. */
function planObserved(situation: Situation<Observed>): Plan<Question> {
  const { live: observed, versions, results } = situation;
  const { rollout, terms, dryRun } = observed;
  const current = findCurrent(observed, versions);

  const seconds = chosenSettleSeconds(rollout.metadata);
  const problem =
    (seconds.ok ? validate(observed) : seconds.problem) ??
    (!current && dryRun?.verdict === 'invalid' ? dryRun.problem : undefined);
  if (problem) return planCare(situation, { kind: 'invalid', problem });

  const claims = claimReplicaSets(observed);
  const [unclaimed] = claims.flatMap((claim) => {
    const refusal = results.refusals.get(writeId(claim));
    return refusal ? `The API server refused to ${claim.reason}: ${refusal.message}` : [];
  });
  if (unclaimed) return planCare(situation, { kind: 'trouble', problem: unclaimed });
  if (claims.length > 0) return { writes: claims };

  const hasStable = versions.some(({ hash }) => hash === rollout.status?.stableRS);
  if (terms && hasStable && needsRewiring(under(rollout, terms), rollout)) {
    return planCare(situation, { kind: 'rewiring', to: rollout });
  }
  if (!current) return planCreation(situation);
  const care = current.hash === rollout.status?.currentPodHash ? undefined : careBeforeStart(situation);
  return care ?? planUpdate(situation, current);
}

function careBeforeStart(situation: Situation): Plan<Question> | undefined {
  const care = planCare(situation, { kind: 'starting' });
  return care.writes.length > 0 ? care : undefined;
}

function planCreation(situation: Situation<Observed>): Plan<Question> {
  const { live: observed, versions, memory, results } = situation;
  const { rollout, dryRun } = observed;
  const creation = createRevision(observed, versions, { ...memory, terms: termsOf(rollout) });
  const { name } = creation.target;
  const refusal = results.refusals.get(writeId(creation));

  if (dryRun?.verdict === 'unanswered')
    return planCare(situation, { kind: 'refused', name, refusal: dryRun.problem });
  if (refusal && refusal.status !== 409)
    return planCare(situation, { kind: 'refused', name, refusal: refusal.message });
  const care = careBeforeStart(situation);
  if (care) return care;
  if (dryRun?.verdict === 'slow') {
    const call = { check: 'template' as const, replicaSet: trialReplicaSet(observed) };
    return {
      writes: [],
      calls: [{ id: dryRunId(observed), call }],
      waitingFor: 'the API server to check the template',
    };
  }
  if (!refusal) return { writes: [creation] };

  const before = rollout.status ?? {};
  const after = { ...before, collisionCount: (before.collisionCount ?? 0) + 1 };
  return {
    writes: patchStatus(
      argoKinds.rollout,
      rollout,
      { before, after },
      { reason: `the name ${name} is taken` },
    ),
  };
}
