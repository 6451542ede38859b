import { kinds } from '../../kube/kinds.ts';
import type { KubeObject, Ref } from '../../kube/object.ts';

export interface IngressPath {
  path?: string;
  pathType: string;
  /** A backend that is not a Service has `resource` instead. */
  backend: { service?: { name: string; port: { name?: string; number?: number } } };
}

export interface IngressRule {
  host?: string;
  http?: { paths: IngressPath[] };
}

export interface Ingress extends KubeObject {
  spec: {
    ingressClassName?: string;
    tls?: unknown[];
    rules?: IngressRule[];
    defaultBackend?: IngressPath['backend'];
  };
  status?: { loadBalancer?: { ingress?: { hostname?: string }[] } };
}

export const ingressRef = (namespace: string, name: string): Ref => ({
  kind: kinds.ingress,
  namespace,
  name,
});

export const pathsOf = ({ spec }: Ingress): IngressPath[] =>
  (spec.rules ?? []).flatMap((rule) => rule.http?.paths ?? []);

/** The names under two fields that mean the same: one for a single Ingress and one for a list. */
export const ingressNames = (one: string | undefined, many: string[] = []): string[] =>
  [...new Set([one ?? '', ...many])].filter(Boolean);
