import { ingressScenarios } from '../e2e/routers/ingress-scenarios.ts';
import { runScenario } from '../e2e/routers/scenario.ts';
import { useSandbox } from '../support/sandbox.ts';
import { corpusObjects } from './corpus.ts';

const crds = corpusObjects('router-crds', 'CustomResourceDefinition')
  .map(({ object }) => object)
  .filter(({ spec }) => spec.names.kind === 'ApisixRoute');
const cluster = useSandbox({ crds });

// ALB and NGINX use no CRD, and the corpus has none for Ambassador.
it('APISIX works under its own CRD', () => runScenario(cluster, ingressScenarios.APISIX!));
