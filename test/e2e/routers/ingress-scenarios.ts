import { expect } from '@jest/globals';
import { kinds } from '../../../shared/kube/kinds.ts';
import { mappingKind } from '../../../shared/traffic/routers/ambassador.ts';
import { apisixRouteKind } from '../../../shared/traffic/routers/apisix.ts';
import { action as albAction } from '../../support/ingresses.ts';
import type { Harness } from '../../support/sandbox.ts';
import type { RouterScenario } from './scenario.ts';

const HASH = 'rollouts-pod-template-hash';
const NGINX = 'nginx.ingress.kubernetes.io';

/** Mappings as Emissary 4 serves them. */
export const ingressKinds = [{ ...mappingKind, version: 'v3alpha1' }, apisixRouteKind];

/** The weight of each Service in an action of the Ingress `shop`. */
export async function albWeights(cluster: Harness, action: string): Promise<Record<string, number>> {
  const { metadata } = await cluster.get(kinds.ingress, 'shop');
  const { TargetGroups } = JSON.parse(metadata.annotations[albAction(action)]).ForwardConfig;
  return Object.fromEntries(TargetGroups.map(({ ServiceName, Weight }: any) => [ServiceName, Weight]));
}

export async function albBackends(cluster: Harness): Promise<string[]> {
  const { spec } = await cluster.get(kinds.ingress, 'shop');
  return spec.rules[0].http.paths.map(({ backend }: any) => backend.service.name);
}

export const selectedHash = async (cluster: Harness, service: string): Promise<string | undefined> =>
  (await cluster.get(kinds.service, service)).spec.selector[HASH];

const annotate = (cluster: Harness, ingress: string, key: string, value: string | null) =>
  cluster.patch(kinds.ingress, ingress, { metadata: { annotations: { [key]: value } } });

const apisixRoutes = async (cluster: Harness) =>
  (await cluster.list(apisixRouteKind)).map(({ metadata }) => metadata.name);

export const ingressScenarios: Record<string, RouterScenario> = {
  ALB: {
    example: 'examples/routers/alb.yaml',
    async canaryWeights(cluster) {
      const weights = await albWeights(cluster, 'shop-stable');
      expect(weights['shop-stable']! + weights['shop-canary']!).toBe(100);
      return [weights['shop-canary']!];
    },
    drift: (cluster) => annotate(cluster, 'shop', albAction('shop-stable'), null),
    async whilePaused(cluster) {
      expect(await albBackends(cluster)).toEqual(['shop-testers', 'shop-stable']);
      expect(await albWeights(cluster, 'shop-testers')).toEqual({ 'shop-canary': 100 });
    },
    atRest: async (cluster) => expect(await albBackends(cluster)).toEqual(['shop-stable']),
  },

  'ALB with ping-pong': {
    example: 'examples/routers/alb-ping-pong.yaml',
    // The canary is listed first.
    canaryWeights: async (cluster) => Object.values(await albWeights(cluster, 'shop')).slice(0, 1),
    drift: (cluster) => annotate(cluster, 'shop', albAction('shop'), 'not JSON'),
    async atRest(cluster, { status }) {
      const stable = `shop-${status.canary.stablePingPong}`;
      expect((await albWeights(cluster, 'shop'))[stable]).toBe(100);
      expect(await selectedHash(cluster, stable)).toBe(status.stableRS);
    },
  },

  NGINX: {
    example: 'examples/routers/nginx.yaml',
    async canaryWeights(cluster) {
      const { annotations } = (await cluster.get(kinds.ingress, 'shop-shop-canary')).metadata;
      expect(annotations).toMatchObject({
        [`${NGINX}/canary`]: 'true',
        [`${NGINX}/canary-weight-total`]: '1000',
      });
      return [Number(annotations[`${NGINX}/canary-weight`])];
    },
    drift: (cluster) => annotate(cluster, 'shop-shop-canary', `${NGINX}/canary-weight`, '900'),
  },

  Ambassador: {
    example: 'examples/routers/ambassador.yaml',
    canaryWeights: async (cluster) => [(await cluster.get(mappingKind, 'shop-canary'))?.spec.weight ?? 0],
    drift: (cluster) =>
      cluster.kube.delete({ kind: mappingKind, namespace: cluster.namespace, name: 'shop-canary' }),
    async whilePaused(cluster) {
      const { spec } = await cluster.get(mappingKind, 'shop-canary');
      expect(spec).toMatchObject({ prefix: '/shop/', service: 'shop-canary:80' });
    },
    atRest: async (cluster) => expect(await cluster.list(mappingKind)).toHaveLength(1),
  },

  APISIX: {
    example: 'examples/routers/apisix.yaml',
    async canaryWeights(cluster) {
      const [stable, canary] = (await cluster.get(apisixRouteKind, 'shop')).spec.http[0].backends;
      expect((stable.weight ?? 100) + canary.weight).toBe(100);
      return [canary.weight];
    },
    drift: (cluster) =>
      cluster.kube.jsonPatch({ kind: apisixRouteKind, namespace: cluster.namespace, name: 'shop' }, [
        { op: 'remove', path: '/spec/http/0/backends/1/weight' },
      ]),
    whilePaused: async (cluster) => expect(await apisixRoutes(cluster)).toEqual(['shop', 'shop-testers']),
    atRest: async (cluster) => expect(await apisixRoutes(cluster)).toEqual(['shop']),
  },
};
