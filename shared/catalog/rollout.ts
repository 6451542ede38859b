import { argoKinds } from '../api/argo/kinds.ts';
import { kinds } from '../kube/kinds.ts';
import type { ControllerEntry } from './entry.ts';
import { rolloutWatches } from './rollout-watches.ts';

export const rollout: ControllerEntry = {
  name: 'rollout',
  onByDefault: true,
  concurrency: 10,
  roots: [argoKinds.rollout],
  watches: rolloutWatches,
  access: [
    { kind: argoKinds.rollout, verbs: ['get', 'patch'], why: 'read the spec; record the revision' },
    { kind: argoKinds.rollout, subresource: 'status', verbs: ['patch'], why: 'record progress' },
    {
      kind: argoKinds.rollout,
      subresource: 'finalizers',
      verbs: ['update'],
      why: 'set owner references that block deletion',
    },
    { kind: kinds.replicaSet, verbs: ['list', 'get', 'create', 'patch', 'delete'], why: 'run each revision' },
    { kind: kinds.event, verbs: ['create'], why: 'report transitions' },
  ],
};
