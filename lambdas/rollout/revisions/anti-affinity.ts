import { argoLabels } from '../../../shared/api/argo/names.ts';
import type { LabelSelector, PodTemplate } from '../../../shared/api/core.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { edit } from '../../../shared/plan/writes.ts';
import type { Update } from '../update.ts';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';

interface Term {
  labelSelector?: LabelSelector;
}

interface Affinity {
  podAntiAffinity?: { [REQUIRED]?: Term[]; [PREFERRED]?: { weight: number; podAffinityTerm?: Term }[] };
}

const isInjected = (term?: Term) =>
  term?.labelSelector?.matchExpressions?.some(({ key }) => key === argoLabels.podHash);

function authoredTerms(spec: PodTemplate['spec']) {
  const terms = (spec?.affinity as Affinity | undefined)?.podAntiAffinity;
  return {
    [REQUIRED]: (terms?.[REQUIRED] ?? []).filter((term) => !isInjected(term)),
    [PREFERRED]: (terms?.[PREFERRED] ?? []).filter((term) => !isInjected(term.podAffinityTerm)),
  };
}

/** For comparing templates: the affinity is always present, and holds only what the user wrote. */
export const withoutAntiAffinity = (spec: PodTemplate['spec']): PodTemplate['spec'] => ({
  ...spec,
  affinity: { ...(spec?.affinity as object | undefined), podAntiAffinity: authoredTerms(spec) },
});

/** During an update, keeps the current version's pods off the nodes of the stable one. */
export function syncAntiAffinity({ rollout, current, stable }: Update): Write[] {
  if (!stable || stable === current) return [];
  const { canary, blueGreen } = rollout.spec.strategy ?? {};
  const wanted = (canary ?? blueGreen)?.antiAffinity;
  const { spec } = current.replicaSet.spec.template;
  if (!wanted && !(spec?.affinity as Affinity | undefined)?.podAntiAffinity) return [];

  const term = {
    labelSelector: {
      matchExpressions: [{ key: argoLabels.podHash, operator: 'In' as const, values: [stable.hash] }],
    },
    namespaces: [rollout.metadata.namespace],
    topologyKey: 'kubernetes.io/hostname',
  };
  const terms = authoredTerms(spec);
  if (wanted?.[REQUIRED]) terms[REQUIRED].push(term);
  if (wanted?.[PREFERRED]) terms[PREFERRED].push({ weight: wanted[PREFERRED].weight, podAffinityTerm: term });

  const podAntiAffinity = Object.fromEntries(
    Object.entries(terms).map(([field, list]) => [field, list.length > 0 ? list : null]),
  );
  const changes = { spec: { template: { spec: { affinity: { podAntiAffinity } } } } };
  return edit(kinds.replicaSet, current.replicaSet, changes, {
    reason: `update the anti-affinity of ${current.name}`,
  });
}
