import { batchSandbox, batchScenarios, SCENARIO_TIMEOUT_MS } from '../e2e/batch-scenarios.ts';
import { inOwnNamespace } from '../e2e/routers/scenario.ts';
import { useSandbox } from '../support/sandbox.ts';
import { corpusObjects } from './corpus.ts';

const crdsIn = (folder: string) =>
  corpusObjects(folder, 'CustomResourceDefinition').map(({ object }) => object);
const httpRoute = crdsIn('router-crds').filter(({ spec }) => spec.names.kind === 'HTTPRoute');

const cluster = useSandbox({ ...batchSandbox, crds: [...crdsIn('kusionstack/crds'), ...httpRoute] });

it.concurrent.each(batchScenarios)(
  "%s, under KusionStack's CRDs",
  async (_, namespace, scenario) => {
    await expect(scenario(await inOwnNamespace(cluster, namespace))).resolves.toBeUndefined();
  },
  SCENARIO_TIMEOUT_MS,
);
