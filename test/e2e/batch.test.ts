import { gatewayKinds } from '../../shared/traffic/routers/gateway-api/objects.ts';
import { collaSet } from '../../shared/workloads/colla-set.ts';
import { useSandbox } from '../support/sandbox.ts';
import { batchSandbox, batchScenarios, SCENARIO_TIMEOUT_MS } from './batch-scenarios.ts';
import { schemalessCrd } from '../support/schemaless-crd.ts';
import { inOwnNamespace } from './routers/scenario.ts';

const collaSetCrd: any = schemalessCrd(collaSet.kind);
collaSetCrd.spec.versions[0].subresources = { status: {} };

const cluster = useSandbox({ ...batchSandbox, crds: [collaSetCrd, schemalessCrd(gatewayKinds.http)] });

it.concurrent.each(batchScenarios)(
  '%s',
  async (_, namespace, scenario) => {
    await expect(scenario(await inOwnNamespace(cluster, namespace))).resolves.toBeUndefined();
  },
  SCENARIO_TIMEOUT_MS,
);

it('has needed no right that it does not ship with', async () => {
  for (const each of [cluster.sandbox, cluster.members.east!]) {
    await expect(cluster.denials.check(each)).resolves.toBeUndefined();
  }
});
