import type { Condition, Pod } from '../../../shared/api/core.ts';
import type { ClusterCapacity } from '../../../shared/api/shipper/targets.ts';

const MAX_SAD_PODS = 5;

type ContainerStatus = {
  name: string;
  state?: Record<string, { reason?: string; message?: string }>;
};

type Detail = Partial<Record<'containerStatuses' | 'initContainerStatuses', ContainerStatus[]>>;

const detailOf = ({ status }: Pod): Detail => (status ?? {}) as Detail;

const failing = ({ status }: Pod): Condition | undefined =>
  status?.conditions?.find((condition) => condition.status === 'False');

const byName = (pods: Pod[]): Pod[] => pods.toSorted((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));

function statesOf(pod: Pod) {
  const { initContainerStatuses = [], containerStatuses = [] } = detailOf(pod);
  return [...initContainerStatuses, ...containerStatuses].flatMap(({ name, state = {} }) =>
    Object.entries(state).map(([key, { reason, message }]) => ({
      container: name,
      type: key.charAt(0).toUpperCase() + key.slice(1),
      reason,
      example: { pod: pod.metadata.name, message },
    })),
  );
}

/** What is wrong with the first pod that has something wrong. */
export function troubleOf(pods: Pod[]): string | undefined {
  const pod = byName(pods).find(failing);
  if (!pod) return undefined;
  const waiting = statesOf(pod).find(({ type, reason }) => type === 'Waiting' && reason);
  const condition = failing(pod);
  return `pod ${pod.metadata.name} has ${waiting?.reason ?? condition?.reason ?? `${condition?.type}=False`}`;
}

export const sadPodsIn = (pods: Pod[]): ClusterCapacity['sadPods'] =>
  byName(pods)
    .filter(failing)
    .slice(0, MAX_SAD_PODS)
    .map((pod) => ({
      name: pod.metadata.name,
      condition: { ...failing(pod) },
      containers: detailOf(pod).containerStatuses,
      initContainers: detailOf(pod).initContainerStatuses,
    }));

/** Each group's first item and all its items, in the order of their keys. */
function groups<T>(items: T[], keyOf: (item: T) => unknown[]): [T, T[]][] {
  const found = new Map<string, [T, T[]]>();
  for (const item of items) {
    const key = keyOf(item).join(' ');
    const group = found.get(key) ?? [item, []];
    group[1].push(item);
    found.set(key, group);
  }
  return [...found].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, group]) => group);
}

/** The pods, counted by condition and then by the state of each container. */
export function reportOn(owner: string, pods: Pod[]): NonNullable<ClusterCapacity['reports']>[number] {
  const pairs = byName(pods).flatMap((pod) =>
    (pod.status?.conditions ?? []).map((each) => ({ ...each, pod })),
  );
  const breakdown = groups(pairs, ({ type, status, reason }) => [type, status, reason]).map(
    ([{ type, status, reason }, alike]) => ({
      type,
      status,
      reason,
      count: alike.length,
      containers: containersOf(alike.map(({ pod }) => pod)),
    }),
  );
  return { owner: { name: owner }, breakdown };
}

const containersOf = (pods: Pod[]) =>
  groups(pods.flatMap(statesOf), ({ container }) => [container]).map(([{ container }, all]) => ({
    name: container,
    states: groups(all, ({ type, reason }) => [type, reason]).map(([{ type, reason, example }, alike]) => ({
      type,
      reason,
      count: alike.length,
      example,
    })),
  }));
