import { kinds, namespacedKind } from '../../../shared/kube/kinds.ts';
import type { Kind } from '../../../shared/kube/object.ts';
import { istioKinds } from '../../../shared/traffic/routers/istio/objects.ts';

// What a user would apply: a Rollout named web, and the Services and router objects that its strategy names.

export const NAMESPACE = 'shop';
export const HASH = 'rollouts-pod-template-hash';
export const ALB_ACTIONS = 'alb.ingress.kubernetes.io/actions.';
export const trafficSplit = namespacedKind('split.smi-spec.io/v1alpha1', 'TrafficSplit');

export const named = (kind: Kind, name = 'web') => ({ kind, namespace: NAMESPACE, name });

export const templateFor = (image: string) => ({
  metadata: { labels: { app: 'web' } },
  spec: { containers: [{ name: 'app', image, ports: [{ containerPort: 80, protocol: 'TCP' }] }] },
});

export const weight = (setWeight: number) => ({ setWeight });
export const pause = (duration?: number | string) => ({ pause: { duration } });
export const canaryScale = (setCanaryScale: object) => ({ setCanaryScale });
export const headerRoute = (isOn = true) => ({
  setHeaderRoute: {
    name: 'testers',
    match: isOn ? [{ headerName: 'x-test', headerValue: { exact: '1' } }] : undefined,
  },
});

const managedRoutes = [{ name: 'testers' }];
const istio = { virtualService: { name: 'web', routes: ['main'] } };
const destinationRule = { name: 'web', stableSubsetName: 'stable', canarySubsetName: 'canary' };
const alb = { ingress: 'web', rootService: 'root', servicePort: 80 };
const pingPong = { pingService: 'ping', pongService: 'pong' };
export const services = { stableService: 'stable', canaryService: 'canary' };

/** The part of a canary strategy that chooses its routers. */
export const via = {
  istio: { ...services, trafficRouting: { istio, managedRoutes } },
  istioSubsets: { trafficRouting: { istio: { ...istio, destinationRule }, managedRoutes } },
  alb: { ...services, trafficRouting: { alb, managedRoutes } },
  albAlone: { ...services, trafficRouting: { alb } },
  albAndIstio: { ...services, trafficRouting: { alb, istio, managedRoutes } },
  albAndSubsets: {
    ...services,
    trafficRouting: { alb, istio: { ...istio, destinationRule }, managedRoutes },
  },
  istioAndSmi: { ...services, trafficRouting: { istio, smi: {}, managedRoutes } },
  albPingPong: { pingPong, trafficRouting: { alb, managedRoutes } },
  istioPingPong: { pingPong, trafficRouting: { istio, managedRoutes } },
  albPingPongAndIstio: { ...services, pingPong, trafficRouting: { alb, istio, managedRoutes } },
  albPingPongAndServices: { ...services, pingPong, trafficRouting: { alb, managedRoutes } },
  istioAndIdlePingPong: { ...services, pingPong, trafficRouting: { istio, managedRoutes } },
};

export function serviceNames({ canary = {}, blueGreen = {} }: any): string[] {
  const { stableService, canaryService, pingPong } = canary;
  const { activeService, previewService } = blueGreen;
  const all = [stableService, canaryService, pingPong?.pongService, pingPong?.pingService];
  return [...all, activeService, previewService].filter(Boolean);
}

export const serviceFor = (name: string) => ({
  metadata: { name, namespace: NAMESPACE },
  spec: { selector: { app: 'web' }, ports: [{ port: 80 }] },
});

/** The router objects, giving `percent` to the canary side (with ping-pong, to ping). */
export function routerObjects(strategy: any, percent = 0): [Kind, any][] {
  const routing = strategy.canary?.trafficRouting ?? {};
  const metadata = { name: 'web', namespace: NAMESPACE };
  const weights = [100 - percent, percent];
  const hosts = serviceNames(strategy);
  const objects: [Kind, any][] = [];

  if (routing.istio) {
    const subsets = routing.istio.destinationRule && ['stable', 'canary'];
    const route = weights.map((weight, side) => ({
      destination: subsets ? { host: 'web', subset: subsets[side] } : { host: hosts[side] },
      weight,
    }));
    objects.push([
      istioKinds.virtualService,
      { metadata, spec: { hosts: ['web'], http: [{ name: 'main', route }] } },
    ]);
    if (subsets) {
      const spec = {
        host: 'web',
        subsets: subsets.map((name: string) => ({ name, labels: { app: 'web' } })),
      };
      objects.push([istioKinds.destinationRule, { metadata, spec }]);
    }
  }
  if (routing.alb) {
    const TargetGroups = weights.map((Weight, side) => ({
      ServiceName: hosts.slice(-2)[side],
      ServicePort: '80',
      Weight,
    }));
    const annotations = {
      [`${ALB_ACTIONS}root`]: JSON.stringify({ Type: 'forward', ForwardConfig: { TargetGroups } }),
    };
    const backend = { service: { name: 'root', port: { name: 'use-annotation' } } };
    const rules = [{ http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }];
    objects.push([kinds.ingress, { metadata: { ...metadata, annotations }, spec: { rules } }]);
  }
  return objects;
}
