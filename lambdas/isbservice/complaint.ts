import type { NumaflowObject } from '../../shared/api/numaplane/numaflow.ts';

/** What Numaflow says is wrong with one of its objects, in its own words. */
export function complaintOf({ status }: Pick<NumaflowObject, 'status'>): string {
  const failing = status?.conditions?.find((each) => each.status === 'False');
  return (failing?.message || status?.message || failing?.reason || 'no reason given').trim();
}
