import { createHash } from 'node:crypto';
import type { PodScript } from '../../infra/local/cluster/behaviour.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { istioKinds } from '../../shared/traffic/routers/istio/objects.ts';
import type { Fleet } from './fleet.ts';

// What the benchmark releases, beyond a plain canary.

const POD_SECONDS = 0.15;

/** A pod takes from one to four times as long as the quickest, so those of one step become ready one by one. */
export const oneByOne: PodScript = ({ metadata }) => ({
  'start-seconds': POD_SECONDS * (1 + (createHash('sha256').update(metadata.name).digest()[0]! % 4)),
});

export async function addServices({ metadata: { name } }, fleet: Fleet) {
  const [stableService, canaryService] = [`${name}-stable`, `${name}-canary`];
  for (const service of [stableService, canaryService]) {
    const spec = { clusterIP: 'None', selector: { app: name }, ports: [{ port: 80 }] };
    await fleet.create(kinds.service, { metadata: { name: service }, spec });
  }
  return { stableService, canaryService };
}

export function addIngress(name: string, service: string, fleet: Fleet) {
  const backend = { service: { name: service, port: { number: 80 } } };
  const rules = [{ http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }];
  return fleet.create(kinds.ingress, { metadata: { name }, spec: { rules } });
}

export const metricAt = (url: string) => ({
  name: 'health',
  successCondition: 'result == true',
  provider: { web: { url, jsonPath: '{$.ok}' } },
});

/** Routed through Istio, with one measurement of `url` between two weights. It waits for proxies as by default. */
export const routedWithAnalysis = (url: string) => async (rollout, fleet: Fleet) => {
  const { name } = rollout.metadata;
  const services = await addServices(rollout, fleet);
  const route = Object.values(services).map((host, index) => ({
    destination: { host },
    weight: index === 0 ? 100 : 0,
  }));
  await fleet.create(istioKinds.virtualService, {
    metadata: { name },
    spec: { hosts: [name], http: [{ name: 'primary', route }] },
  });
  await fleet.create(argoKinds.analysisTemplate, { metadata: { name }, spec: { metrics: [metricAt(url)] } });
  rollout.spec.strategy.canary = {
    ...services,
    trafficRouting: { istio: { virtualService: { name, routes: ['primary'] } } },
    steps: [{ setWeight: 25 }, { analysis: { templates: [{ templateName: name }] } }, { setWeight: 75 }],
  };
};
