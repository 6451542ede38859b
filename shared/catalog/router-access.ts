import { kinds } from '../kube/kinds.ts';
import type { Access } from './entry.ts';

/** The kinds that routers read and write, one entry each. */
export const routerAccess: Access[] = [
  { kind: kinds.ingress, verbs: ['get', 'create', 'patch'], why: 'weight ALB actions; keep NGINX canaries' },
];
