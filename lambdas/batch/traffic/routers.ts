import { httpRouter } from './http-route.ts';
import { ingressRouter } from './ingress.ts';
import type { CanaryRouter } from './router.ts';

/** The first is the default. */
export const routers: CanaryRouter[] = [httpRouter, ingressRouter];

export const routerFor = (kind: string | undefined): CanaryRouter | undefined =>
  routers.find((router) => (kind ?? router.kind.kind) === router.kind.kind);
