import { argoAnnotations, argoLabels } from '../../../api/argo/names.ts';
import type { KubeObject } from '../../../kube/object.ts';
import type { Write } from '../../../plan/controller.ts';
import { eventAbout, patch } from '../../../plan/writes.ts';
import { AT_REST } from '../../backend-list.ts';
import { experimentRecord, experimentServices } from '../../experiment-record.ts';
import { hasLabels, type Pointer, pointerMove } from '../../pointer.ts';
import type { Routing, Split } from '../../router.ts';
import { type DestinationRule, istioKinds, type Subset } from './objects.ts';

export const subsetsOf = (rule: DestinationRule): Subset[] => rule.spec?.subsets ?? [];

const hashOf = (subset?: Subset): string | undefined => subset?.labels?.[argoLabels.podHash];

function pinned(subset: Subset, hash: string | undefined): Subset {
  const { [argoLabels.podHash]: before, ...others } = subset.labels ?? {};
  if (hash === before) return subset;
  return { ...subset, labels: hash === undefined ? others : { ...others, [argoLabels.podHash]: hash } };
}

/** Istio gives a pod labels that its template lacks: where it runs, and what the sidecar's injector adds. */
const ADDED_BY_ISTIO = /^([^/]+\.istio\.io\/|topology\.kubernetes\.io\/|kubernetes\.io\/hostname$)/;

export function subsetPointer(rule: DestinationRule, subsetName: string, { owner }: Routing): Pointer {
  const name = `subset ${subsetName} of DestinationRule ${rule.metadata.name}`;
  const subset = subsetsOf(rule).find((each) => each.name === subsetName);
  const before = hashOf(subset);
  const labels = Object.entries(subset?.labels ?? {}).filter(([key]) => !ADDED_BY_ISTIO.test(key));
  return {
    name,
    hash: before,
    pointAt(hash) {
      const message = `Pointed ${name} ${pointerMove(before, hash)}`;
      const updated = eventAbout(owner.kind, owner.object, { reason: 'UpdatedDestinationRule', message });
      const changes = {
        metadata: { annotations: { [argoAnnotations.managedBy]: owner.object.metadata.name } },
        spec: {
          subsets: subsetsOf(rule).map((each) => (each.name === subsetName ? pinned(each, hash) : each)),
        },
      };
      const events = hash === before ? [] : [updated];
      const reason = `point ${name} at ${hash ?? 'every version'}`;
      return patch(istioKinds.destinationRule, rule, changes, { reason, events });
    },
    selects: (template) => subset !== undefined && hasLabels(template, Object.fromEntries(labels)),
  };
}

/** Gives each experiment a subset named after its Service, with the canary's traffic policy. Removes none. */
export function addExperimentSubsets(rule: DestinationRule, { config }: Routing, split: Split): Write[] {
  const subsets = new Map(subsetsOf(rule).map((subset) => [subset.name, subset]));
  const due = split.experiments.filter(({ service, hash }) => hashOf(subsets.get(service)) !== hash);
  if (due.length === 0) return [];
  const { trafficPolicy } = subsets.get(config.istio?.destinationRule?.canarySubsetName ?? '') ?? {};
  for (const { service: name, hash } of due)
    subsets.set(name, pinned(subsets.get(name) ?? { name, trafficPolicy }, hash));
  return setSubsets(rule, split, [...subsets.values()], 'add subsets for experiments');
}

export function removeExperimentSubsets(rule: DestinationRule, routing: Routing, split: Split): Write[] {
  const ended = experimentServices(rule, routing).filter(
    (name) => !split.experiments.some(({ service }) => service === name) && !split.leaving?.includes(name),
  );
  const subsets = subsetsOf(rule).filter(({ name }) => !ended.includes(name));
  return setSubsets(rule, AT_REST, subsets, 'remove the subsets of ended experiments');
}

function setSubsets(rule: DestinationRule, split: Split, subsets: Subset[], reason: string): Write[] {
  const names = subsets.map(({ name }) => name);
  const changes = {
    metadata: { annotations: experimentRecord(rule, split, names) },
    spec: rule.spec?.subsets || subsets.length > 0 ? { subsets } : undefined,
  };
  return patch(istioKinds.destinationRule, rule, changes, { reason });
}

/** For a rule that no Rollout names any more. Its subsets all stay, since routes may still name them. */
export function releaseDestinationRule(object: KubeObject): Write[] {
  const rule = object as DestinationRule;
  if (rule.metadata.annotations?.[argoAnnotations.managedBy] === undefined) return [];
  const subsets = rule.spec?.subsets?.map((subset) => pinned(subset, undefined));
  const changes = { metadata: { annotations: { [argoAnnotations.managedBy]: null } }, spec: { subsets } };
  return patch(istioKinds.destinationRule, rule, changes, {
    reason: `release DestinationRule ${rule.metadata.name}`,
  });
}
