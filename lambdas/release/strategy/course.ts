import type { Parsed } from '../../../shared/api/parse.ts';
import type { Step } from '../../../shared/api/shipper/environment.ts';
import { applicationAnnotations } from '../../../shared/api/shipper/names.ts';
import type { Hold } from '../../../shared/api/towpath/history.ts';
import { chosenSettleSeconds } from '../../../shared/traffic/settling.ts';
import type { TargetedRelease } from '../lineage.ts';
import type { Observed, Ruled } from '../snapshot.ts';

/** The step in force, for all of an Application's Releases. */
export interface StepInForce {
  head: TargetedRelease;
  incumbent?: TargetedRelease;
  index: number;
  step: Step;
  isLast: boolean;
  /** The head has been Complete. All that is left is to keep it so, or to bring it back after an abort. */
  isFinished: boolean;
  /** The clusters of the head and the incumbent, in the order in which they take the step. */
  waves: string[][];
  /** Why the step asked for cannot be taken. */
  problem?: string;
  hold?: Hold;
  /** While there is a problem, a misfit or a Hold, nothing moves towards the head. */
  halt?: string;
}

export interface Goal {
  percent: number;
  weight: number;
}

export const stepsOf = ({ release }: TargetedRelease): Step[] => release.spec.environment.strategy.steps;

export function goalOf(version: TargetedRelease, { head, incumbent, step }: StepInForce): Goal {
  if (version !== head && version !== incumbent) return { percent: 0, weight: 0 };
  const side = version === head ? 'contender' : 'incumbent';
  return { percent: step.capacity[side], weight: step.traffic[side] };
}

export function courseOf(snapshot: Ruled): StepInForce | undefined {
  const { head, incumbent, versions, misfits } = snapshot.lineage;
  if (!head) return undefined;
  const steps = stepsOf(head);
  const last = steps.length - 1;
  // Only the newest Release takes commands.
  const asked = head.isComplete && head !== versions.at(-1) ? last : head.release.spec.targetStep;
  const unusable = problemWith(asked, steps);
  const index = unusable ? Math.min(head.release.status?.achievedStep?.step ?? 0, last) : asked;
  const step = steps[index];
  if (!step) return undefined;

  const isLast = index === last;
  const isFinished = head.isComplete && isLast;
  const everywhere = [...new Set([...head.clusters, ...(incumbent?.clusters ?? [])])];
  const waves = isFinished ? undefined : wavesFor(head, everywhere, snapshot);
  const settle = chosenSettleSeconds(snapshot.application.metadata);
  const problem = unusable ?? [waves, settle].find((each) => each?.ok === false)?.problem;
  const { contender, incumbent: rest } = step.traffic;
  const share = contender && (100 * contender) / (contender + (incumbent ? rest : 0));
  const hold = isFinished ? undefined : snapshot.holdAt(head, share);
  return {
    head,
    incumbent,
    index,
    step,
    isLast,
    isFinished,
    waves: waves?.ok ? waves.value : [everywhere],
    problem,
    hold,
    halt: isFinished ? undefined : (problem ?? misfits[0]?.message ?? hold?.message),
  };
}

function problemWith(index: number, steps: Step[]): string | undefined {
  const step = steps[index];
  if (!step) return `spec.targetStep is ${index}, but the strategy has steps 0 to ${steps.length - 1}`;
  const routed = (['incumbent', 'contender'] as const).filter((side) => step.traffic[side] > 0);
  if (routed.length === 0 || routed.some((side) => step.capacity[side] > 0)) return undefined;
  return `step ${index} sends all traffic to the ${routed.join(' and ')}, with a capacity of 0`;
}

function wavesFor(
  head: TargetedRelease,
  everywhere: string[],
  { waves: stated, clusters }: Observed,
): Parsed<string[][]> {
  if (!stated.ok) return stated;
  const regions = new Map(clusters.map(({ metadata, spec }) => [metadata.name, spec.region]));
  const known = new Set([...regions].flat());
  const unknown = stated.value.flat().find((name) => !known.has(name));
  if (unknown !== undefined) {
    const problem = `${applicationAnnotations.waves}: no Cluster has the name or region ${JSON.stringify(unknown)}`;
    return { ok: false, problem };
  }

  // A cluster's own name outranks its region's. One that only the incumbent has is emptied last.
  const placeOf = (cluster: string) =>
    (head.clusters.includes(cluster) ? [cluster, regions.get(cluster) ?? ''] : [])
      .map((name) => stated.value.findIndex((wave) => wave.includes(name)))
      .find((place) => place >= 0) ?? stated.value.length;
  const places = [...new Set(everywhere.map(placeOf))].sort((a, b) => a - b);
  return {
    ok: true,
    value: places.map((place) => everywhere.filter((cluster) => placeOf(cluster) === place)),
  };
}
