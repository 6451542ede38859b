import { z } from 'zod';
import { freeForm, int32, int64, stringMap, strings } from '../fields.ts';

const named = z.strictObject({ name: z.string() });

const alb = z.strictObject({
  ingress: z.string().optional(),
  ingresses: strings.optional(),
  servicePort: int32.describe('The Service port that the action forwards to.'),
  rootService: z.string().optional().describe('The backend that the rules name, if not the stable Service.'),
  annotationPrefix: z.string().optional(),
  stickinessConfig: z.strictObject({ enabled: z.boolean(), durationSeconds: int64 }).optional(),
});

const istioVirtualService = named.extend({
  routes: strings.optional().describe('The HTTP routes to weight. May be left out if there is only one.'),
  tlsRoutes: z.array(z.strictObject({ port: int64, sniHosts: strings }).partial()).optional(),
  tcpRoutes: z.array(z.strictObject({ port: int64 }).partial()).optional(),
});

const istio = z
  .strictObject({
    virtualService: istioVirtualService,
    virtualServices: z.array(istioVirtualService),
    destinationRule: named
      .extend({
        canarySubsetName: z.string(),
        stableSubsetName: z.string(),
        additionalSubsetNames: strings.optional(),
      })
      .describe('Splits by subset instead of by Service.'),
  })
  .partial();

const nginx = z
  .strictObject({
    stableIngress: z.string(),
    stableIngresses: strings,
    annotationPrefix: z.string(),
    additionalIngressAnnotations: stringMap.describe('Put on the canary Ingress, under the prefix.'),
    canaryIngressAnnotations: stringMap.describe('Put on the canary Ingress as written.'),
  })
  .partial();

const appMesh = z
  .strictObject({
    virtualService: named.extend({ routes: strings.optional() }),
    virtualNodeGroup: z.strictObject({ canaryVirtualNodeRef: named, stableVirtualNodeRef: named }),
  })
  .partial();

export const trafficRouting = z
  .strictObject({
    alb: alb.describe('Weights an action of an AWS Application Load Balancer.'),
    ambassador: z.strictObject({ mappings: strings }).describe('Adds a canary beside each Mapping.'),
    apisix: z
      .strictObject({ route: named.extend({ rules: strings.optional() }).optional() })
      .describe('Weights the rules of an ApisixRoute.'),
    appMesh: appMesh.describe('Weights App Mesh routes.'),
    istio: istio.describe('Weights Istio VirtualServices.'),
    nginx: nginx.describe('Adds a canary beside each NGINX Ingress.'),
    smi: z
      .strictObject({ rootService: z.string(), trafficSplitName: z.string() })
      .partial()
      .describe('Keeps a TrafficSplit.'),
    traefik: z.strictObject({ weightedTraefikServiceName: z.string() }).describe('Weights a TraefikService.'),
    plugins: freeForm.describe('Settings for other routers, by plugin name.'),
    managedRoutes: z.array(named).describe('The routes that steps may add, highest priority first.'),
    maxTrafficWeight: int32.describe('The weight that stands for all traffic. 100 if absent.'),
  })
  .partial();

export type TrafficRouting = z.infer<typeof trafficRouting>;
