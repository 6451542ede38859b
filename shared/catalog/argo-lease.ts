import { ARGO_LEASE } from '../api/argo/leader.ts';
import { kinds } from '../kube/kinds.ts';
import type { Access } from './entry.ts';

export const argoLeaseAccess: Access = {
  kind: kinds.lease,
  verbs: ['list'],
  names: [ARGO_LEASE],
  why: "stand back while Argo's own controller is running",
};
