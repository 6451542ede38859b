import { httpRouter } from './http-route.ts';
import { ingressRouter } from './ingress.ts';
import type { Router } from './router.ts';

/** The first is the default. */
export const routers: Router[] = [httpRouter, ingressRouter];

export const routerFor = (kind: string | undefined): Router | undefined =>
  routers.find((router) => (kind ?? router.kind.kind) === router.kind.kind);
