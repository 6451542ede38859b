import { isDeepStrictEqual } from 'node:util';
import { kinds } from '../../shared/kube/kinds.ts';
import type { Harness } from './sandbox.ts';

export const HASH = 'rollouts-pod-template-hash';

export const tagOf = (podSpec: any): string => podSpec.containers[0].image.split(':').at(-1);

export const isReady = (pod: any) =>
  !pod.metadata.deletionTimestamp &&
  pod.status.conditions?.some(({ type, status }: any) => type === 'Ready' && status === 'True');

export const livePods = async (cluster: Harness, selector?: string) =>
  (await cluster.list(kinds.pod, selector)).filter((pod) => !pod.metadata.deletionTimestamp);

/** Waits until the pods are exactly these, counted by image tag. */
export const untilPods = (cluster: Harness, wanted: Record<string, number>, selector?: string) =>
  cluster.until(`the pods are ${JSON.stringify(wanted)}`, async () => {
    const counts: Record<string, number> = {};
    for (const { spec } of await livePods(cluster, selector))
      counts[tagOf(spec)] = (counts[tagOf(spec)] ?? 0) + 1;
    return isDeepStrictEqual(counts, wanted);
  });

/** The image tag of the version that a Service selects. */
export async function selectedBy(cluster: Harness, service: string): Promise<string | undefined> {
  const hash = (await cluster.get(kinds.service, service)).spec.selector[HASH];
  const [replicaSet] = hash ? await cluster.list(kinds.replicaSet, `${HASH}=${hash}`) : [];
  return replicaSet && tagOf(replicaSet.spec.template.spec);
}

export const untilEvent = (cluster: Harness, reason: string) =>
  cluster.until(`there is a ${reason} Event`, async () =>
    (await cluster.list(kinds.event)).find((event) => event.reason === reason),
  );

/** Replays every change to the namespace's pods made while `action` ran, and gives the extremes that were reached. */
export async function podExtremesDuring(cluster: Harness, action: () => Promise<unknown>) {
  const { kube, namespace } = cluster;
  const pods = new Map<string, any>();
  let resourceVersion = '';
  for await (const page of kube.pages(kinds.pod, { namespace })) {
    for (const pod of page.items) pods.set(pod.metadata.uid, pod);
    resourceVersion = page.resourceVersion;
  }
  await action();

  const marker = {
    metadata: { namespace, name: 'end-of-replay' },
    spec: { containers: [{ name: 'end', image: 'end' }] },
  };
  await kube.create(kinds.pod, marker);
  const extremes = { fewestReady: Infinity, most: 0 };
  for await (const { type, object } of kube.watch(kinds.pod, {
    namespace,
    resourceVersion,
    timeoutSeconds: 60,
  })) {
    if (object.metadata.name === marker.metadata.name) break;
    if (type === 'BOOKMARK') continue;
    if (type === 'DELETED' || object.metadata.deletionTimestamp) pods.delete(object.metadata.uid);
    else pods.set(object.metadata.uid, object);
    extremes.fewestReady = Math.min(extremes.fewestReady, [...pods.values()].filter(isReady).length);
    extremes.most = Math.max(extremes.most, pods.size);
  }
  await kube.delete({ kind: kinds.pod, ...marker.metadata }, { gracePeriodSeconds: 0 });
  return extremes;
}
