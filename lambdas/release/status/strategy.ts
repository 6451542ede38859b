import type { ReleaseStatus } from '../../../shared/api/shipper/release.ts';
import { truth, withConditions } from '../../../shared/delivery/conditions.ts';
import type { TargetedRelease } from '../lineage.ts';
import type { StepInForce } from '../strategy/course.ts';
import { type Aspect, lackOf, type Survey } from '../survey.ts';
import { unless } from './conditions.ts';

/** One thing that a step needs, under the name of its condition. */
export interface StrategyStage {
  type: string;
  version: TargetedRelease;
  aspect: Aspect;
  /** Each cluster that lacks it, and why. Empty when it is met. */
  lacks: string;
}

const NAMES = { installation: 'Installation', capacity: 'Capacity', traffic: 'Traffic' };

/** In the order in which they are met. For the head, only the waves that the step has come to count. */
export function stagesOf(
  version: TargetedRelease,
  { sites, open }: Survey,
  course: StepInForce,
): StrategyStage[] {
  const isHead = version === course.head;
  const stage = (of: TargetedRelease, aspect: Aspect): StrategyStage => ({
    type: `${of === version ? 'Contender' : 'Incumbent'}Achieved${NAMES[aspect]}`,
    version: of,
    aspect,
    lacks: sites
      .filter((site) => site.version === of && (!isHead || open.includes(site.cluster)))
      .flatMap((site) => {
        const lack = lackOf(site, aspect, course);
        return lack === undefined ? [] : `${site.cluster}: ${lack}`;
      })
      .join('; '),
  });
  const other = isHead ? course.incumbent : undefined;
  const forwards = [
    stage(version, 'capacity'),
    stage(version, 'traffic'),
    ...(other ? [stage(other, 'traffic'), stage(other, 'capacity')] : []),
  ];
  const isGaining = isHead && (version.release.status?.achievedStep?.step ?? 0) <= course.index;
  return [stage(version, 'installation'), ...(isGaining ? forwards : forwards.reverse())];
}

export function strategyStatus(
  before: ReleaseStatus['strategy'],
  { stages, step, needsCommand }: { stages: StrategyStage[]; step: number; needsCommand: boolean },
  now: Date,
): ReleaseStatus['strategy'] {
  const unmet = stages.find(({ lacks }) => lacks)?.aspect;
  const values = stages.map(({ type, lacks }) => ({
    ...unless(type, lacks ? { reason: 'ClustersNotReady', message: lacks } : undefined),
    step,
  }));
  const current = before?.conditions?.filter(({ type }) => stages.some((stage) => stage.type === type));
  return {
    state: {
      waitingForInstallation: truth(unmet === 'installation'),
      waitingForCapacity: truth(unmet === 'capacity'),
      waitingForTraffic: truth(unmet === 'traffic'),
      waitingForCommand: truth(needsCommand),
    },
    conditions: withConditions('shipper', current, values, now),
  };
}
