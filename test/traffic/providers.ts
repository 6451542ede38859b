// For each of Traefik's providers: what a user would apply, and what the objects then ask of the proxy.
// The weights are read here, not by Towpath's routers, so that a mistake in those cannot hide itself.

import { traefikKinds } from '../../infra/local/traefik/crds.ts';
import { GATEWAY, INGRESS_CLASS } from '../../infra/local/traefik/index.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import type { Kind } from '../../shared/kube/object.ts';
import type { State } from '../chaos/history.ts';

export const NAME = 'web';
const CANARY = 'nginx.ingress.kubernetes.io/canary';

/** By Service, out of any total. */
export type Weights = [service: string, weight: number][];

export interface Provider {
  trafficRouting: object;
  /** Whether an Experiment's pods can be given a weight. */
  weighsExperiments: boolean;
  /** Whether Argo's controller writes it without a plugin. */
  isInArgo: boolean;
  /** Routes `host` to the first Service, with any other at weight 0. */
  objects(host: string, services: string[]): [Kind, any][];
  weights(state: State): Weights;
}

const metadata = { name: NAME };
const weighted = (services: string[]) =>
  services.map((name, index) => ({ name, port: 80, weight: index === 0 ? 100 : 0 }));
const weightsOf = (backends: any[] = []): Weights => backends.map(({ name, weight }) => [name, weight ?? 1]);
const serviceOf = (ingress: any) => ingress.spec.rules[0].http.paths[0].backend.service.name;

export const providers = {
  traefik: {
    trafficRouting: { traefik: { weightedTraefikServiceName: NAME } },
    weighsExperiments: false,
    isInArgo: true,
    objects(host, services) {
      const route = {
        kind: 'Rule',
        match: `Host(\`${host}\`)`,
        services: [{ kind: 'TraefikService', name: NAME }],
      };
      return [
        [traefikKinds.traefikService, { metadata, spec: { weighted: { services: weighted(services) } } }],
        [traefikKinds.ingressRoute, { metadata, spec: { routes: [route] } }],
      ];
    },
    weights: (state) => weightsOf(state.all(traefikKinds.traefikService)[0]?.spec.weighted.services),
  },

  gateway: {
    trafficRouting: { plugins: { 'argoproj-labs/gatewayAPI': { httpRoute: NAME } } },
    weighsExperiments: true,
    isInArgo: false,
    objects(host, services) {
      const spec = { parentRefs: [GATEWAY], hostnames: [host], rules: [{ backendRefs: weighted(services) }] };
      return [[traefikKinds.httpRoute, { metadata, spec }]];
    },
    weights: (state) => weightsOf(state.all(traefikKinds.httpRoute)[0]?.spec.rules[0].backendRefs),
  },

  nginx: {
    trafficRouting: { nginx: { stableIngress: NAME } },
    weighsExperiments: false,
    isInArgo: true,
    objects(host, [name]) {
      const path = { path: '/', pathType: 'Prefix', backend: { service: { name, port: { number: 80 } } } };
      const spec = { ingressClassName: INGRESS_CLASS, rules: [{ host, http: { paths: [path] } }] };
      return [[kinds.ingress, { metadata, spec }]];
    },
    weights(state) {
      const stable = state.get({ kind: kinds.ingress, name: NAME });
      const canary = state.all(kinds.ingress).find((each) => each.metadata.annotations?.[CANARY] === 'true');
      if (!stable || !canary) return stable ? [[serviceOf(stable), 100]] : [];
      const weight = Number(canary.metadata.annotations[`${CANARY}-weight`]);
      return [
        [serviceOf(stable), 100 - weight],
        [serviceOf(canary), weight],
      ];
    },
  },
} satisfies Record<string, Provider>;

export const routeKinds = [traefikKinds.traefikService, traefikKinds.httpRoute, kinds.ingress];
