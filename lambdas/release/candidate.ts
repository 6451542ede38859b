import { environmentHash } from '../../shared/api/shipper/environment.ts';
import { shipperKinds } from '../../shared/api/shipper/kinds.ts';
import { culpritIn, describeVerdict, hasFailed, verdictOn } from '../../shared/delivery/analysis-gate.ts';
import {
  type Candidate,
  changeCauseOf,
  claimedWriter,
  type Fact,
  imagesIn,
} from '../../shared/delivery/candidate.ts';
import { conditionOf } from '../../shared/delivery/conditions.ts';
import type { Edition } from '../../shared/plan/controller.ts';
import { markedGeneration } from './application/mark.ts';
import type { TargetedRelease } from './lineage.ts';
import { lineupIn } from './lineup.ts';
import { footingOf } from './members/anchor.ts';
import type { Observed, Snapshot } from './snapshot.ts';
import { runName } from './strategy/analysis.ts';
import { progressOf } from './strategy/annotations.ts';
import { stepsOf } from './strategy/course.ts';
import { summarizeApplication } from './summary.ts';

export const editionOf = ({ name, release }: TargetedRelease): Edition => ({
  id: name,
  content: environmentHash(release.spec.environment),
});

/** The Application as the delivery layer sees it. Its edition is its newest Release. */
export function candidatesIn(snapshot: Snapshot): Candidate[] {
  if (snapshot.state === 'gone') return [];
  const { application, lineage, spec } = snapshot;
  const newest = lineage.versions.at(-1);
  const [stable, previous] = lineage.versions
    .filter(({ isComplete }) => isComplete)
    .toReversed()
    .map((each) => editionOf(each).content);
  const hasLostRelease = markedGeneration(application) > (newest?.generation ?? -1);
  const aborting = conditionOf(application.status, 'Aborting');
  const cause =
    aborting?.reason === 'AnalysisRunFailed' ? aborting.message : 'by hand: its Release was deleted';
  return [
    {
      kind: shipperKinds.application,
      object: application,
      summary: spec.ok
        ? summarizeApplication(lineupIn({ ...application, spec: spec.value }, lineage))
        : { state: 'failed', fault: 'invalid', phase: 'Failed', message: spec.problem, next: [] },
      edition: newest && {
        ...editionOf(newest),
        images: imagesOf(newest, snapshot),
        changeCause: changeCauseOf(application),
      },
      stable,
      previous,
      facts: newest ? factsOf(newest, snapshot).filter((fact) => !!fact) : [],
      lastAbort: hasLostRelease ? { id: 'aborted', what: 'aborted', cause } : undefined,
      isRunning: !!newest && !newest.isComplete,
    },
  ];
}

/** Its chart, and once that has been installed, the images that it runs. */
function imagesOf({ name, release }: TargetedRelease, { members }: Observed): string[] {
  const { chart } = release.spec.environment;
  const images = [...members.values()].flatMap((read) =>
    read.ok ? imagesIn(footingOf(name, read.value).deployment?.spec.template) : [],
  );
  return [...new Set(images), `chart ${chart.name} ${chart.version}`];
}

function factsOf(version: TargetedRelease, { analysis, lineage }: Observed): (Fact | false | undefined)[] {
  const { release, isComplete } = version;
  const { targetStep } = release.spec;
  if (isComplete)
    return [
      { id: 'promoted', what: 'promoted', at: conditionOf(release.status, 'Complete')?.lastTransitionTime },
    ];

  const count = stepsOf(version).length;
  const step = `${targetStep + 1}/${count}`;
  const visit = progressOf(release);
  const run =
    analysis.ok && visit?.step === targetStep
      ? analysis.value.runs.find(({ metadata }) => metadata.name === runName(version, visit))
      : undefined;
  const cause =
    run && hasFailed(verdictOn(run))
      ? (culpritIn(run) ?? describeVerdict(run.metadata.name, verdictOn(run)))
      : undefined;
  if (cause && lineage.incumbent) return [{ id: 'aborted', what: 'aborted', step, cause }];

  // An automatic step records its visit in the write that raises `targetStep`, and a person does not.
  const how =
    visit?.step === targetStep
      ? { cause: 'promoted by its timer or analysis' }
      : { cause: 'promoted by hand', actor: claimedWriter(release, 'spec', 'targetStep') };
  const isWaiting =
    release.status?.achievedStep?.step === targetStep &&
    release.status.strategy?.state?.waitingForCommand === 'True';
  return [
    { id: 'started', what: 'started', at: release.metadata.creationTimestamp },
    targetStep > 0 && {
      id: `advanced ${targetStep}`,
      what: 'advanced',
      step: `${targetStep}/${count}`,
      ...how,
    },
    isWaiting && { id: `paused ${targetStep}`, what: 'paused', step },
    !!cause && { id: `failed ${targetStep}`, what: 'analysis-failed', step, cause },
  ];
}
