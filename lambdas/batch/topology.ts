import { kusionKinds } from '../../shared/api/kusionstack/kinds.ts';
import { conditionOf, withConditions } from '../../shared/delivery/conditions.ts';
import type { Plan } from '../../shared/plan/controller.ts';
import { eventAbout, patchStatus } from '../../shared/plan/writes.ts';
import { outageIn, select } from './estate.ts';
import type { TopologyView } from './snapshot.ts';
import { saying } from './status.ts';

/** A topology only reports. Its Service and routes are changed by the run that has a canary. */
export function planTopology({ topology, problem, estate }: TopologyView, now: Date): Plan {
  const before = topology.status ?? {};
  const outage = outageIn(estate);
  const selected = select(estate, topology.spec?.workloadRef.match).map(({ cluster, name }) => ({
    workloadRef: { cluster: cluster || undefined, name },
  }));
  const ready = problem
    ? saying('Ready', false, 'InvalidSpec', problem)
    : saying('Ready', true, 'Ready', 'A canary can use this topology');
  const after = {
    topologies: outage ? before.topologies : selected,
    conditions: withConditions('kusionstack', before.conditions, [ready], now),
    observedGeneration: topology.metadata.generation,
  };
  const isNews = problem && conditionOf(before, 'Ready') !== conditionOf(after, 'Ready');
  const events = isNews ? [eventAbout(kusionKinds.topology, topology, { ...ready, type: 'Warning' })] : [];
  const reason = `record that the topology is ${problem ? 'invalid' : 'ready'}`;
  return {
    writes: patchStatus(kusionKinds.topology, topology, { before, after }, { reason, events }),
    terminal: problem,
    waitingFor: problem ? `the spec to be mended: ${problem}` : outage,
  };
}
