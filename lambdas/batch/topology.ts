import { conditionOf } from '../../shared/delivery/conditions.ts';
import { kusionKinds } from '../../shared/api/kusionstack/kinds.ts';
import type { Plan } from '../../shared/plan/controller.ts';
import { eventAbout, patchStatus } from '../../shared/plan/writes.ts';
import { outageIn, select } from './estate.ts';
import type { TopologyView } from './snapshot.ts';
import { stating } from './status.ts';

/** A topology only reports. Its Service and routes are changed by the run that has a canary. */
export function planTopology({ topology, problem, estate }: TopologyView, now: Date): Plan {
  const before = topology.status ?? {};
  const outage = outageIn(estate);
  const selected = select(estate, topology.spec?.workloadRef.match).map(({ cluster, name }) => ({
    workloadRef: { cluster: cluster || undefined, name },
  }));
  const ready = problem
    ? { holds: false, reason: 'InvalidSpec', message: problem }
    : { holds: true, reason: 'Ready', message: 'A canary can use this topology' };
  const after = {
    topologies: outage ? before.topologies : selected,
    conditions: stating(before, 'Ready', ready, now),
    observedGeneration: topology.metadata.generation,
  };
  const isNews = problem && conditionOf(before, 'Ready') !== conditionOf(after, 'Ready');
  const events = isNews ? [eventAbout(kusionKinds.topology, topology, { type: 'Warning', ...ready })] : [];
  const reason = `record that the topology is ${problem ? 'invalid' : 'ready'}`;
  return {
    writes: patchStatus(kusionKinds.topology, topology, { before, after }, { reason, events }),
    terminal: problem,
    waitingFor: problem ? `the spec to be mended: ${problem}` : outage,
  };
}
