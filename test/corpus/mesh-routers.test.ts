import { resolve } from 'node:path';
import { meshScenarios, tcpRouteV1 } from '../e2e/routers/mesh-scenarios.ts';
import { runScenario } from '../e2e/routers/scenario.ts';
import { kubectl } from '../support/kubectl.ts';
import { START_TIMEOUT_MS, useSandbox } from '../support/sandbox.ts';
import { schemalessCrd } from '../support/schemaless-crd.ts';

// The corpus has no CRD for TCPRoute.
const cluster = useSandbox({ crds: [schemalessCrd(tcpRouteV1)] });

// Through kubectl, since Istio's file is indented in a way that only Go's YAML parser accepts.
beforeAll(async () => {
  const files = ['istio', 'gateway-api-httproutes', 'split'].map(
    (name) => `--filename=${resolve(process.env.TOWPATH_CORPUS!, 'router-crds', `${name}.yaml`)}`,
  );
  await kubectl(cluster.sandbox.kubeconfig, ['create', ...files]);
  await kubectl(cluster.sandbox.kubeconfig, ['wait', '--for=condition=Established', ...files]);
}, START_TIMEOUT_MS);

// The corpus has no CRD for Traefik.
it.concurrent.each(Object.entries(meshScenarios).filter(([name]) => name !== 'Traefik'))(
  '%s works under its own CRDs',
  (_, scenario) => runScenario(cluster, scenario),
);
