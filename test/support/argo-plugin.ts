import { argoKinds } from '../../shared/api/argo/kinds.ts';
import type { Kube } from '../../shared/kube/api.ts';

/** The commands of `kubectl argo rollouts`, as the patches that it sends. */
export function argoPlugin(kube: Kube, namespace: string) {
  const ref = (name: string) => ({ kind: argoKinds.rollout, namespace, name });
  const patchStatus = (name: string, status: object) => kube.mergePatch(ref(name), { status }, 'status');
  const patchSpec = (name: string, spec: object) => kube.mergePatch(ref(name), { spec });

  return {
    async promote(name: string, { full = false } = {}) {
      const rollout = await kube.get<any>(ref(name));
      const status = full ? fullPromotion(rollout) : promotion(rollout);
      if (status) await patchStatus(name, status);
      if (rollout.spec.paused) await patchSpec(name, { paused: false });
    },
    abort: (name: string) => patchStatus(name, { abort: true }),
    retry: (name: string) => patchStatus(name, { abort: false }),
    pause: (name: string) => patchSpec(name, { paused: true }),
    /** Of the first container. */
    setImage: (name: string, image: string) =>
      kube.jsonPatch(ref(name), [
        { op: 'replace', path: '/spec/template/spec/containers/0/image', value: image },
      ]),
  };
}

const fullPromotion = ({ status = {} }: any) =>
  status.currentPodHash === status.stableRS ? undefined : { promoteFull: true };

function promotion({ spec, status = {} }: any): object | undefined {
  const steps = spec.strategy.canary?.steps?.length ?? 0;
  const currentStepIndex = Math.min((status.currentStepIndex ?? 0) + 1, steps);
  const inconclusive = status.canary?.currentStepAnalysisRunStatus?.status === 'Inconclusive';
  if (inconclusive && status.controllerPause) {
    return { pauseConditions: null, controllerPause: false, currentStepIndex };
  }
  if (status.pauseConditions?.length) return { pauseConditions: null };
  return steps > 0 ? { pauseConditions: null, currentStepIndex } : undefined;
}
