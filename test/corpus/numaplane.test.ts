import { jest } from '@jest/globals';
import { readConfig } from '../../lambdas/isbservice/config.ts';
import { pipelineDefaults, serviceDefaults } from '../../lambdas/isbservice/defaults.ts';
import { riskOf } from '../../lambdas/isbservice/risk.ts';
import { numaflowKinds, numaplaneKinds } from '../../shared/api/numaplane/kinds.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { BRISK, scenarios } from '../e2e/isbservice/scenarios.ts';
import { startNumaflow } from '../support/numaflow/index.ts';
import { SCENARIO_TIMEOUT_MS, useStreams } from '../support/numaflow/sandbox.ts';
import { corpusObjects } from './corpus.ts';

jest.setTimeout(SCENARIO_TIMEOUT_MS);

const objects = (folder: string, kind: string) =>
  corpusObjects(`numaplane/${folder}`, kind).map(({ object }) => object);

const configMaps = objects('examples', 'ConfigMap').map((map) => ({
  ...map,
  metadata: { ...map.metadata, namespace: 'numaplane-system' },
}));

describe("under upstream's CRDs and ConfigMaps", () => {
  const runScenario = useStreams(objects('crds', 'CustomResourceDefinition'), BRISK, async ({ kube }) => {
    await kube.create(kinds.namespace, { metadata: { name: 'numaplane-system' } });
    for (const map of configMaps) await kube.create(kinds.configMap, map);
    return startNumaflow(kube);
  });

  it.concurrent.each(Object.entries(scenarios))('%s', (_, scenario) => runScenario(scenario));

  it.concurrent("upstream's examples are deployed", () =>
    runScenario(async (stream, cluster) => {
      const [[service], [pipeline]] = ['ISBServiceRollout', 'PipelineRollout'].map((kind) =>
        objects('examples', kind),
      );
      await cluster.apply({ ...service, metadata: { name: 'default' } }, pipeline);
      await stream.eventually('both are deployed', async () => {
        for (const kind of Object.values(numaplaneKinds)) {
          expect(await stream.list(kind)).toMatchObject([{ status: { phase: 'Deployed' } }]);
        }
        expect(await stream.list(numaflowKinds.pipeline)).toMatchObject([
          { spec: { interStepBufferServiceName: 'default-0' }, status: { phase: 'Running' } },
        ]);
      });
    }),
  );
});

it("the built-in settings are at least as careful as upstream's ConfigMaps", async () => {
  const reads: any = {
    get: async () => configMaps.find(({ data }) => data['config.yaml']),
    list: async (_, { labelSelector }) =>
      configMaps.filter(({ data }) => data.pipeline && /usde/.test(labelSelector)),
  };
  const { value: shipped }: any = await readConfig(reads, 'streams');
  const withValue = (path: string, value: number): any => ({
    metadata: {},
    ...path.split('.').reduceRight<any>((inner, field) => ({ [field]: inner }), value),
  });
  const strengths = ['plain', 'progressive', 'dataLoss', 'recreate'];
  for (const [child, ours] of Object.entries({ service: serviceDefaults, pipeline: pipelineDefaults })) {
    expect(ours.schedule).toEqual(shipped[child].schedule);
    const weaker = Object.entries<any>(shipped[child].fields).flatMap(([risk, fields]) =>
      fields
        .map(({ path }) => path)
        .filter((path) => {
          const ourRisk = riskOf(withValue(path, 1), withValue(path, 2), ours.fields);
          return strengths.indexOf(ourRisk) < strengths.indexOf(risk);
        }),
    );
    // A change of service is on no list of ours, since no setting can make it safe in place.
    expect(weaker).toEqual(child === 'pipeline' ? ['spec.interStepBufferServiceName'] : []);
  }
});
