import type { AnalysisRun } from '../../shared/api/argo/analysis.ts';
import type { PodTemplate } from '../../shared/api/core.ts';
import type { WorkloadStatus } from '../../shared/api/kusionstack/fields.ts';
import { kusionKinds } from '../../shared/api/kusionstack/kinds.ts';
import { kusionAnnotations } from '../../shared/api/kusionstack/names.ts';
import { hasEnded, type Run } from '../../shared/api/kusionstack/run.ts';
import { culpritIn, hasFailed, verdictOn } from '../../shared/delivery/analysis-gate.ts';
import { blockOn } from '../../shared/delivery/blocks.ts';
import { type Candidate, changeCauseOf, type Fact, imagesIn } from '../../shared/delivery/candidate.ts';
import { holding, holdOn, type Rules } from '../../shared/delivery/hold.ts';
import { controllerOf, fields, latestCreatedFirst } from '../../shared/kube/object.ts';
import type { Edition } from '../../shared/plan/controller.ts';
import { select, statusesOf, targetedBy } from './estate.ts';
import type { Permit } from './occasion.ts';
import { revisionsOf } from './rollout/trigger.ts';
import { pendingOn } from './run/commands.ts';
import { ANALYSIS_FAILED } from './run/gate.ts';
import type { Snapshot } from './snapshot.ts';
import { isSameRevisions, latestOf, stepOf, summarizeRollout, summarizeRun } from './summary.ts';

// The release is a Rollout, or a run that has none. Its edition is the set of revisions that its workloads ask for.

export type Releasing = Extract<Snapshot, { state: 'rollout' | 'run' }>;

function partsOf(snapshot: Releasing) {
  const { estate } = snapshot;
  if (snapshot.state === 'run') {
    const { run } = snapshot;
    const workloads = targetedBy(run, estate);
    const statuses = statusesOf(estate, workloads, run.status?.targetStatuses) ?? [];
    return { kind: kusionKinds.run, object: run, run, workloads, statuses };
  }
  const { rollout, runs } = snapshot;
  const workloads = select(estate, rollout.spec?.workloadRef?.match);
  const statuses = statusesOf(estate, workloads, rollout.status?.workloadStatuses) ?? [];
  return { kind: kusionKinds.rollout, object: rollout, run: latestOf(rollout, runs), workloads, statuses };
}

const editionOf = (statuses: WorkloadStatus[]): Edition => ({
  id: revisionsOf(statuses),
  content: revisionsOf(statuses),
});

export function permitFor(snapshot: Releasing, rules: Rules, now: Date): Permit {
  const { object, statuses } = partsOf(snapshot);
  const edition = editionOf(statuses);
  const block = blockOn(object, snapshot.blocks);
  return {
    holdAt: (share) => holdOn(rules, { object, edition, share, block }, now),
    report: (hold) => holding(object, edition, hold),
  };
}

export function candidatesIn(snapshot: Snapshot): Candidate[] {
  if (snapshot.state === 'ended') {
    // A Rollout speaks for its own runs.
    const statuses = snapshot.run.status?.targetStatuses ?? [];
    const edition = { ...editionOf(statuses), images: [] };
    const own = {
      kind: kusionKinds.run,
      object: snapshot.run,
      summary: summarizeRun(snapshot.run),
      edition,
      stable: edition.content,
    };
    return controllerOf(snapshot.run) ? [] : [{ ...own, facts: factsOf(snapshot.run), isRunning: false }];
  }
  if (snapshot.state !== 'rollout' && snapshot.state !== 'run') return [];
  const { kind, object, run, workloads, statuses } = partsOf(snapshot);
  const isRunning = !!run && !hasEnded(run);
  const isKnown =
    statuses.length > 0 &&
    statuses.every(({ updatedRevision }) => updatedRevision) &&
    workloads.every(({ isObserved }) => isObserved);
  const edition = editionOf(statuses);
  const stable = revisionsOf(statuses.map((each) => ({ ...each, updatedRevision: each.stableRevision })));
  const view = snapshot.state === 'run' ? snapshot : snapshot.current;
  const isRunForIt = run && (isRunning || isSameRevisions(run, statuses));
  const atRest: Fact[] = stable === edition.content ? [{ id: 'promoted', what: 'promoted' }] : [];
  return [
    {
      kind,
      object,
      summary:
        snapshot.state === 'run'
          ? summarizeRun(snapshot.run)
          : summarizeRollout(snapshot.rollout, snapshot.runs),
      edition: isKnown
        ? {
            ...edition,
            images: [
              ...new Set(
                workloads.flatMap((each) =>
                  imagesIn(fields(each.object.spec, ['template'])[0] as PodTemplate | undefined),
                ),
              ),
            ],
            changeCause: [...workloads.map((each) => each.object), object].map(changeCauseOf).find(Boolean),
          }
        : undefined,
      // During a run the workloads become stable one by one, and no such mixture was ever the stable version.
      stable: isKnown && !(isRunning && run.status?.phase) ? stable : undefined,
      facts: isRunForIt ? factsOf(run, pendingOn(run) ?? pendingOn(object), view?.analysis?.runs) : atRest,
      isRunning: isRunning || kusionAnnotations.nextRun in (object.metadata.annotations ?? {}),
      isRetreating: isRunning && run.status?.phase === 'Canceling',
    },
  ];
}

function factsOf(run: Run, command?: string, gates: AnalysisRun[] = []): Fact[] {
  const { phase, error } = run.status ?? {};
  const step = stepOf(run);
  if (phase === 'Succeeded') return [{ id: 'promoted', what: 'promoted' }];
  if (phase === 'Canceling' || phase === 'Canceled')
    return [{ id: 'aborted', what: 'aborted', step, cause: 'by hand' }];
  const failed = gates.filter((gate) => hasFailed(verdictOn(gate))).toSorted(latestCreatedFirst)[0];
  const isJudged = error?.reason === ANALYSIS_FAILED;
  const facts: (Fact | false | undefined)[] = [
    !!phase && { id: 'started', what: 'started', cause: `RolloutRun ${run.metadata.name}` },
    isJudged && {
      id: `failed ${failed?.metadata.name}`,
      what: 'analysis-failed',
      step,
      cause: (failed && culpritIn(failed)) ?? error.message,
    },
    !isJudged &&
      (phase === 'Paused' || !!error) && {
        id: `paused ${step}`,
        what: 'paused',
        step,
        cause: error?.message,
      },
    phase === 'Paused' &&
      (command === 'continue' || command === 'resume') && {
        id: `resumed ${step}`,
        what: 'advanced',
        step,
        cause: 'promoted by hand',
      },
    ((command === 'skip' && !!error) || command === 'force-skip-current-batch') && {
      id: `skipped ${step}`,
      what: 'advanced',
      step,
      cause: 'skipped by hand',
    },
  ];
  return facts.filter((fact) => !!fact);
}
