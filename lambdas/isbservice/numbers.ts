import type { KubeObject } from '../../shared/kube/object.ts';
import type { NumaStatus } from './snapshot.ts';

// A child is named `<rollout>-<number>`, and Numaflow makes longer names from that.

const MAX_DIGITS = 3;
const DNS_LABEL = 63;
/** Kubernetes labels each pod of a StatefulSet with the set's name, a hyphen and a hash of 10 characters. */
const STATEFUL_SET_NAME = DNS_LABEL - 11;

export const MAX_SERVICE_NAME = STATEFUL_SET_NAME - 'isbsvc--js'.length;

export const maxPipelineName = (vertices: { name: string }[]): number =>
  DNS_LABEL - '--headless'.length - vertices.reduce((most, { name }) => Math.max(most, name.length), 0);

/** How many numbers a rollout's children can have before their names grow past `maxLength`. */
export function numbersWithin(rollout: string, maxLength: number): number {
  const digits = Math.min(maxLength - `${rollout}-`.length, MAX_DIGITS);
  return digits > 0 ? 10 ** digits : 0;
}

/** The first number that no object has, counting on from the last one that was taken. */
export function nextNumber(
  rollout: KubeObject,
  { nameCount = 0 }: NumaStatus,
  neighbours: KubeObject[],
  numbers: number,
): number {
  const taken = new Set(neighbours.map(({ metadata }) => metadata.name));
  let count = nameCount;
  while (taken.has(`${rollout.metadata.name}-${count % numbers}`) && count < nameCount + numbers) count++;
  return count % numbers;
}
