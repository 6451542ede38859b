import type { TrafficRouting } from '../api/argo/rollout.ts';
import type { Router } from './router.ts';
import { alb } from './routers/alb.ts';
import { ambassador } from './routers/ambassador.ts';
import { apisix } from './routers/apisix.ts';
import { gatewayApi } from './routers/gateway-api/index.ts';
import { GATEWAY_PLUGIN } from './routers/gateway-api/settings.ts';
import { istio } from './routers/istio/index.ts';
import { nginx } from './routers/nginx.ts';
import { smi } from './routers/smi.ts';
import { traefik } from './routers/traefik.ts';

type BuiltIn = Exclude<keyof TrafficRouting, 'plugins' | 'managedRoutes' | 'maxTrafficWeight' | 'appMesh'>;

const builtIn: Partial<Record<BuiltIn, Router>> = { alb, ambassador, apisix, nginx, istio, smi, traefik };

/** Go plugins that we stand in for, by the name under `trafficRouting.plugins`. */
const plugins = new Map<string, Router>([[GATEWAY_PLUGIN, gatewayApi]]);

const routersFor = (config: TrafficRouting): Router[] => [
  ...Object.entries(builtIn).flatMap(([field, router]) => (config[field as BuiltIn] ? [router] : [])),
  ...Object.keys(config.plugins ?? {}).flatMap((name) => plugins.get(name) ?? []),
];

export const hasRouter = (config: TrafficRouting): boolean => routersFor(config).length > 0;

/** Why no cluster could make this configuration work. */
export function unsupported(config: TrafficRouting): string | undefined {
  if (config.appMesh) return 'appMesh: not supported, since AWS has shut App Mesh down';
  const plugin = Object.keys(config.plugins ?? {}).find((name) => !plugins.has(name));
  if (plugin !== undefined) return `plugins[${JSON.stringify(plugin)}]: Go plugins are not supported`;
  return undefined;
}

/** Every router that a configuration names, acting as one. */
export const routers: Router = {
  objects: (routing) => routersFor(routing.config).flatMap((router) => router.objects(routing)),

  problem(routing, objects) {
    const each = routersFor(routing.config).map((router) => router.problem(routing, objects));
    return unsupported(routing.config) ?? each.find((problem) => problem !== undefined);
  },

  read(routing, objects) {
    const splits = routersFor(routing.config).map((router) => router.read(routing, objects));
    const weights = splits.flatMap((split) => split.canaryWeights);
    return {
      canaryWeights: weights.length > 0 ? weights : [0],
      experimentWeight: Math.max(0, ...splits.map((split) => split.experimentWeight)),
      hasMatchRoutes: splits.some((split) => split.hasMatchRoutes),
      pointers: splits.find((split) => split.pointers)?.pointers,
    };
  },

  write: (routing, objects, split) =>
    routersFor(routing.config).flatMap((router) => router.write(routing, objects, split)),

  dismantle: (routing, objects) =>
    routersFor(routing.config).flatMap((router) => router.dismantle(routing, objects)),

  settleSeconds: (routing, objects) =>
    Math.max(0, ...routersFor(routing.config).map((router) => router.settleSeconds(routing, objects))),
};
