import type { Rules } from '../../shared/delivery/hold.ts';
import type { Plan, Results } from '../../shared/plan/controller.ts';
import { earliest } from '../../shared/plan/time.ts';
import { enrol } from './enrol.ts';
import { planPipeline } from './pipeline/plan.ts';
import { willEmptyBuffers } from './service/define.ts';
import { planService } from './service/plan.ts';
import type { Observed, Scene, Snapshot } from './snapshot.ts';

const WAITS_SHOWN = 3;

/**
 * The service and its pipelines never move in the same pass. Each side acts on what the other has saved, so a
 * pipeline cannot resume in the pass that changes its service.
 */
export function plan(snapshot: Snapshot, now: Date, results: Results, rules: Rules): Plan {
  const sceneOf = (observed: Observed): Scene => ({
    ...observed,
    now,
    results,
    rules,
    mustDrain: willEmptyBuffers(observed),
  });
  if (snapshot.state === 'gone') return { writes: [] };
  if (snapshot.state === 'contested') {
    const { lease, expiresAt } = snapshot.rival;
    const waitingFor = `Numaplane to stop renewing Lease ${lease}. Stop its controller`;
    return { writes: [], wakeAt: new Date(expiresAt), waitingFor };
  }
  if (snapshot.state === 'enrolling') {
    const { rollout, observed } = snapshot;
    const member = observed?.members.find(({ object }) => object.metadata.uid === rollout.metadata.uid);
    const waitingFor = observed && member && planPipeline(sceneOf(observed), member).waitingFor;
    return { ...enrol(rollout), waitingFor };
  }

  const scene = sceneOf(snapshot);
  const ofService = scene.service ? planService(scene, scene.service) : { writes: [] };
  if (ofService.writes.length > 0) return ofService;

  const ofMembers = scene.members.map((member) => planPipeline(scene, member));
  const plans: Plan[] = [ofService, ...ofMembers];
  const waits = scene.members.flatMap(({ object }, index) => {
    const what = ofMembers[index]?.waitingFor;
    return what ? `PipelineRollout ${object.metadata.name} waits for ${what}` : [];
  });
  return {
    writes: plans.flatMap(({ writes }) => writes),
    wakeAt: earliest(...plans.map(({ wakeAt }) => wakeAt)),
    waitingFor: inWords(ofService.waitingFor, waits),
    holds: plans.flatMap(({ holds = [] }) => holds),
    terminal: plans.find(({ terminal }) => terminal)?.terminal,
    trouble: plans.find(({ trouble }) => trouble)?.trouble,
  };
}

function inWords(ofService: string | undefined, waits: string[]): string | undefined {
  if (waits.length === 0) return ofService;
  const others = waits.length > WAITS_SHOWN ? [`${waits.length - WAITS_SHOWN} more are waiting`] : [];
  return `${ofService ?? 'its pipelines'} (${[...waits.slice(0, WAITS_SHOWN), ...others].join('; ')})`;
}
