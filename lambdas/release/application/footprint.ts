import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { applicationAnnotations } from '../../../shared/api/shipper/names.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { patch } from '../../../shared/plan/writes.ts';
import type { Observed } from '../snapshot.ts';

/** A cluster is listed before anything is put there, and until it is seen to be empty. No other is read. */
export function keepFootprint({ application, lineage, members }: Observed): Write[] {
  const clusters = [...members]
    .filter(
      ([name, read]) =>
        !read.ok ||
        read.value.anchors.length > 0 ||
        lineage.versions.some((each) => each.clusters.includes(name)),
    )
    .map(([name]) => name);
  const annotations = { [applicationAnnotations.footprint]: clusters.join() };
  const reason = `record the clusters in use: ${clusters.join(', ') || 'none'}`;
  return patch(shipperKinds.application, application, { metadata: { annotations } }, { reason });
}
