import type { WorkloadCounts } from './accessor.ts';

type Amount = number | string;

export interface Amounts {
  replicas: Amount;
  replicaSlidingWindow?: Amount;
}

export const isAmount = (amount: Amount): boolean =>
  typeof amount === 'number' ? amount >= 0 : /^\d{1,9}%$/.test(amount);

/** A number of pods, or a percentage of `total` rounded up. Never more than `total`. */
export const podsFor = (amount: Amount, total: number): number =>
  Math.min(total, typeof amount === 'number' ? amount : Math.ceil((parseInt(amount) * total) / 100));

/** The partition that lets the next pods be updated. It never rises. */
export function nextPartition(
  { replicas, replicaSlidingWindow }: Amounts,
  {
    replicas: total,
    updatedAvailableReplicas,
  }: Pick<WorkloadCounts, 'replicas' | 'updatedAvailableReplicas'>,
  partition: number,
): number {
  const window = replicaSlidingWindow === undefined ? total : podsFor(replicaSlidingWindow, total);
  const released = Math.min(podsFor(replicas, total), updatedAvailableReplicas + window);
  return Math.max(total - partition, 0) >= released ? partition : total - released;
}
