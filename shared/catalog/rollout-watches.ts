import { argoKinds } from '../api/argo/kinds.ts';
import { kinds } from '../kube/kinds.ts';
import { fields, itself, owner, type Route, type Watch } from './watch.ts';

const OUR_ANNOTATIONS = new Set(['rollout.argoproj.io/revision', 'rollout.argoproj.io/workload-generation']);

/**
 * Clients send commands through these. The controller writes them too, and those writes must not be left out:
 * a promote returns `pauseConditions` to what it was before the controller paused.
 */
const COMMANDS = ['abort', 'promoteFull', 'pauseConditions', 'currentStepIndex', 'controllerPause'];

const REPLICA_SET_STATUS = [
  'replicas',
  'fullyLabeledReplicas',
  'readyReplicas',
  'availableReplicas',
  'terminatingReplicas',
  'observedGeneration',
  'conditions',
];

/** A ReplicaSet that has lost its owner still has the name `<rollout>-<hash>`, and may be adopted again. */
const formerOwner: Route = ({ namespace, name, labels, ownerReferences }) => {
  const hash = labels?.['rollouts-pod-template-hash'];
  if (!hash || ownerReferences?.length || !name.endsWith(`-${hash}`)) return [];
  return [{ kind: argoKinds.rollout, namespace, name: name.slice(0, -hash.length - 1) }];
};

export const rolloutWatches: Watch[] = [
  {
    kind: argoKinds.rollout,
    wakes: [itself],
    fingerprint: ({ metadata, status }) => [
      metadata.generation,
      metadata.labels,
      Object.entries(metadata.annotations ?? {}).filter(([name]) => !OUR_ANNOTATIONS.has(name)),
      fields(status, COMMANDS),
    ],
  },
  {
    kind: kinds.replicaSet,
    wakes: [owner(argoKinds.rollout), formerOwner],
    fingerprint: ({ metadata, spec, status }) => [
      metadata.labels,
      metadata.ownerReferences,
      fields(spec, ['replicas']),
      fields(status, REPLICA_SET_STATUS),
    ],
  },
];
