import { expect } from '@jest/globals';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Kind } from '../../../shared/kube/object.ts';
import { gatewayKinds } from '../../../shared/traffic/routers/gateway-api/objects.ts';
import { istioKinds } from '../../../shared/traffic/routers/istio/objects.ts';
import { trafficSplitKind } from '../../../shared/traffic/routers/smi.ts';
import { traefikServiceKinds } from '../../../shared/traffic/routers/traefik.ts';
import type { Harness } from '../../support/sandbox.ts';
import type { RouterScenario } from './scenario.ts';

const HASH = 'rollouts-pod-template-hash';
const { virtualService, destinationRule } = istioKinds;
const trafficSplit = trafficSplitKind('v1alpha4');
const [traefikService] = traefikServiceKinds;

/** As Gateway API's standard channel serves it since 1.6. */
export const tcpRouteV1 = { ...gatewayKinds.tcp, version: 'v1' };
export const meshKinds = [
  virtualService,
  destinationRule,
  gatewayKinds.http,
  tcpRouteV1,
  trafficSplit,
  traefikService,
];

const specOf = async (cluster: Harness, kind: Kind) => (await cluster.get(kind, 'shop')).spec;

const replace = (cluster: Harness, kind: Kind, path: string, value: unknown) =>
  cluster.kube.jsonPatch({ kind, namespace: cluster.namespace, name: 'shop' }, [
    { op: 'replace', path, value },
  ]);

/** The canary's weight in a pair of backends, which must add up to 100. */
function canaryWeight(backends: any[], isCanary: (backend: any) => boolean): number {
  expect(backends).toHaveLength(2);
  expect(backends[0].weight + backends[1].weight).toBe(100);
  return backends.find(isCanary).weight;
}

/** Of every route that has a choice of destinations, mirror routes included. */
const istioWeights = async (cluster: Harness, isCanary: (destination: any) => boolean) =>
  (await specOf(cluster, virtualService)).http
    .filter(({ route }: any) => route.length > 1)
    .map(({ route }: any) => canaryWeight(route, ({ destination }) => isCanary(destination)));

const byHost = {
  canaryWeights: (cluster: Harness) => istioWeights(cluster, ({ host }) => host === 'shop-canary'),
  drift: (cluster: Harness) => replace(cluster, virtualService, '/spec/http/0/route/1/weight', 90),
};

const byHttpRoute = {
  canaryWeights: async (cluster: Harness) => {
    const [{ backendRefs }] = (await specOf(cluster, gatewayKinds.http)).rules;
    return [canaryWeight(backendRefs, ({ name }) => name === 'shop-canary')];
  },
  drift: (cluster: Harness) => replace(cluster, gatewayKinds.http, '/spec/rules/0/backendRefs/1/weight', 90),
};

const subsetHashes = async (cluster: Harness) =>
  (await specOf(cluster, destinationRule)).subsets.map(({ labels }: any) => labels[HASH]);

const selectedBy = async (cluster: Harness, service: string) =>
  (await cluster.get(kinds.service, service)).spec.selector[HASH];

const pingPongRoles = ({ status }: any) =>
  status.canary.stablePingPong === 'ping' ? ['shop-ping', 'shop-pong'] : ['shop-pong', 'shop-ping'];

export const meshScenarios: Record<string, RouterScenario> = {
  'Istio by host': { example: 'examples/routers/istio.yaml', ...byHost },

  'Istio by subset': {
    example: 'examples/routers/istio-subsets.yaml',
    canaryWeights: (cluster) => istioWeights(cluster, ({ subset }) => subset === 'canary'),
    async drift(cluster) {
      await replace(cluster, destinationRule, '/spec/subsets/1/labels', { app: 'shop' });
      await byHost.drift(cluster);
    },
    async whilePaused(cluster, { status }) {
      expect(await subsetHashes(cluster)).toEqual([status.stableRS, status.currentPodHash]);
    },
    async atRest(cluster, { status }) {
      expect(await subsetHashes(cluster)).toEqual([status.stableRS, status.stableRS]);
    },
  },

  'Istio header and mirror routes': {
    example: 'examples/routers/istio-match-routes.yaml',
    canaryWeights: byHost.canaryWeights,
    drift: (cluster) => replace(cluster, virtualService, '/spec/http/0/match/0/headers/x-tester/exact', 'no'),
    async whilePaused(cluster, { status }) {
      const testers = {
        name: 'testers',
        match: [{ headers: { 'x-tester': { exact: 'yes' } } }],
        route: [{ destination: { host: 'shop-canary' } }],
      };
      const reads = { name: 'reads', mirror: { host: 'shop-canary' }, mirrorPercentage: { value: 35 } };
      const managed = status.currentStepIndex === 3 ? [testers, reads] : [reads];
      expect((await specOf(cluster, virtualService)).http).toMatchObject([...managed, { name: 'primary' }]);
    },
    async atRest(cluster) {
      expect((await specOf(cluster, virtualService)).http).toMatchObject([{ name: 'primary' }]);
    },
  },

  'Istio with ping-pong': {
    example: 'examples/routers/istio-ping-pong.yaml',
    async canaryWeights(cluster) {
      const [, canary] = pingPongRoles(await cluster.get(argoKinds.rollout, 'shop'));
      return istioWeights(cluster, ({ host }) => host === canary);
    },
    drift: byHost.drift,
    async whilePaused(cluster, rollout) {
      const selected = await Promise.all(
        pingPongRoles(rollout).map((service) => selectedBy(cluster, service)),
      );
      expect(selected).toEqual([rollout.status.stableRS, rollout.status.currentPodHash]);
    },
    async atRest(cluster, rollout) {
      expect(await selectedBy(cluster, pingPongRoles(rollout)[0])).toBe(rollout.status.stableRS);
    },
  },

  'Gateway API': {
    example: 'examples/routers/gateway-api.yaml',
    ...byHttpRoute,
    async whilePaused(cluster) {
      const { metadata, spec } = await cluster.get(gatewayKinds.http, 'shop');
      expect(metadata.labels).toEqual({ 'rollouts.argoproj.io/gatewayapi-canary': 'in-progress' });
      expect(spec.rules.slice(1)).toMatchObject([
        {
          matches: [{ headers: [{ name: 'x-tester', value: 'yes' }] }],
          backendRefs: [{ name: 'shop-canary' }],
        },
      ]);
    },
    async atRest(cluster) {
      const { metadata, spec } = await cluster.get(gatewayKinds.http, 'shop');
      expect(metadata.labels ?? {}).toEqual({});
      expect(spec.rules).toHaveLength(1);
    },
  },

  'Gateway API by selector': {
    example: 'examples/routers/gateway-api-selectors.yaml',
    async canaryWeights(cluster) {
      const routes = [...(await cluster.list(gatewayKinds.http)), ...(await cluster.list(tcpRouteV1))];
      return routes.map(({ spec }) =>
        canaryWeight(spec.rules[0].backendRefs, ({ name }) => name === 'shop-canary'),
      );
    },
    // Only the watch of TCPRoutes, in a version that is not the first choice, can tell of this one.
    drift: (cluster) =>
      cluster.kube.create(tcpRouteV1, {
        metadata: { name: 'late', namespace: cluster.namespace, labels: { app: 'shop' } },
        spec: {
          rules: [
            {
              backendRefs: [
                { name: 'shop-stable', port: 80, weight: 100 },
                { name: 'shop-canary', port: 80, weight: 0 },
              ],
            },
          ],
        },
      }),
  },

  'Istio and Gateway API at once': {
    example: 'examples/routers/two-routers.yaml',
    canaryWeights: async (cluster) => [
      ...(await byHost.canaryWeights(cluster)),
      ...(await byHttpRoute.canaryWeights(cluster)),
    ],
    drift: byHttpRoute.drift,
  },

  SMI: {
    example: 'examples/routers/smi.yaml',
    canaryWeights: async (cluster) => [
      canaryWeight(
        (await specOf(cluster, trafficSplit)).backends,
        ({ service }) => service === 'shop-canary',
      ),
    ],
    drift: (cluster) => cluster.kubectl('delete', 'trafficsplit', 'shop', '--wait=false'),
  },

  Traefik: {
    example: 'examples/routers/traefik.yaml',
    canaryWeights: async (cluster) => [
      canaryWeight(
        (await specOf(cluster, traefikService)).weighted.services,
        ({ name }) => name === 'shop-canary',
      ),
    ],
    drift: (cluster) => replace(cluster, traefikService, '/spec/weighted/services/1/weight', 90),
  },
};
