import { shipperLabels } from '../../../shared/api/shipper/names.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { inCluster, patch } from '../../../shared/plan/writes.ts';
import type { Observed } from '../snapshot.ts';
import { isCarrying } from './site.ts';

/** A production Service that ignores the traffic label would lead to every Release, even an aborted one. */
export const keepSelectors = ({ members }: Observed): Write[] =>
  [...members].flatMap(([cluster, read]) =>
    (read.ok && read.value.pods.some(isCarrying) ? read.value.services : [])
      .filter(({ spec }) => spec.selector)
      .flatMap((service) => {
        const spec = { selector: { [shipperLabels.traffic]: 'enabled' } };
        const reason = `have Service ${service.metadata.name} in ${cluster} select by the traffic label again`;
        return inCluster(cluster, patch(kinds.service, service, { spec }, { reason }));
      }),
  );
