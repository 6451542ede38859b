import { useSandbox } from '../../support/sandbox.ts';
import { meshKinds, meshScenarios } from './mesh-scenarios.ts';
import { runScenario, schemalessCrd } from './scenario.ts';

const cluster = useSandbox({ crds: meshKinds.map(schemalessCrd) });

it.concurrent.each(Object.entries(meshScenarios))(
  '%s follows an update, a drift, a promotion and an abort',
  (_, scenario) => runScenario(cluster, scenario),
);
