import { setTimeout as sleep } from 'node:timers/promises';
import type { LocalPod } from '../../infra/local/cluster/pod.ts';
import type { AnalysisRun } from '../../shared/api/argo/analysis.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import type { Rollout } from '../../shared/api/argo/rollout.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import type { Kind, KubeObject } from '../../shared/kube/object.ts';
import { countPods, type DemoScene } from './scene.ts';

const WAIT_SECONDS = 60;
const WATCH_SECONDS = 600;

export interface Follower {
  /** Every scene so far. It comes from watches, so no passing state is missed. */
  history: DemoScene[];
  /** Waits until the latest scene meets the condition, and returns it. */
  until(description: string, condition: (scene: DemoScene) => boolean): Promise<DemoScene>;
}

/** Follows the one Rollout of a new cluster, its pods and its analysis, until `signal` aborts. */
export function follow(kube: Kube, signal: AbortSignal, onChange: (scene: DemoScene) => void): Follower {
  const history: DemoScene[] = [];
  let scene: DemoScene = { pods: {} };
  let failure: unknown;

  async function mirror<T>(kind: Kind, change: (objects: T[]) => Partial<DemoScene>) {
    const objects = new Map<string, T>();
    const options = { namespace: 'default', resourceVersion: '0', timeoutSeconds: WATCH_SECONDS, signal };
    for await (const { type, object } of kube.watch<T & KubeObject>(kind, options)) {
      if (type === 'BOOKMARK') continue;
      if (type === 'DELETED') objects.delete(object.metadata.uid);
      else objects.set(object.metadata.uid, object);
      scene = { ...scene, ...change([...objects.values()]) };
      history.push(scene);
      onChange(scene);
    }
    throw new Error(`the watch on ${kind.plural} ended`);
  }
  Promise.all([
    mirror<LocalPod>(kinds.pod, (pods) => ({ pods: countPods(pods) })),
    mirror<Rollout>(argoKinds.rollout, ([rollout]) => ({ rollout })),
    mirror<AnalysisRun>(argoKinds.analysisRun, (runs) => ({ runs })),
  ]).catch((error: unknown) => (failure = error));

  return {
    history,
    async until(description, condition) {
      const deadline = Date.now() + WAIT_SECONDS * 1000;
      while (!condition(scene)) {
        if (failure) throw failure;
        if (Date.now() > deadline) throw new Error(`waited ${WAIT_SECONDS} s in vain until ${description}`);
        await sleep(50, undefined, { signal });
      }
      return scene;
    },
  };
}
