import { meshKinds, meshScenarios } from '../e2e/routers/mesh-scenarios.ts';
import { runScenario } from '../e2e/routers/scenario.ts';
import { useSandbox } from '../support/sandbox.ts';
import { corpusObjects } from './corpus.ts';

const wanted = meshKinds.map(({ plural, group }) => `${plural}.${group}`);
const crds = corpusObjects('router-crds', 'CustomResourceDefinition')
  .map(({ object }) => object)
  .filter(({ metadata }) => wanted.includes(metadata.name));
const cluster = useSandbox({ crds });

// The corpus has no CRD for Traefik.
it.concurrent.each(Object.entries(meshScenarios).filter(([name]) => name !== 'Traefik'))(
  '%s works under its own CRDs',
  (_, scenario) => runScenario(cluster, scenario),
);
