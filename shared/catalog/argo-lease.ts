import { argoLeases } from '../delivery/rival.ts';
import { kinds } from '../kube/kinds.ts';
import type { Access } from './entry.ts';

export const argoLeaseAccess: Access = {
  kind: kinds.lease,
  verbs: ['list'],
  names: argoLeases(),
  namesIn: argoLeases,
  why: "stand back while Argo's own controller is running",
};
