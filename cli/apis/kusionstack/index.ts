import { strategyProblems, topologyProblems } from '../../../lambdas/batch/validate.ts';
import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kusionAnnotations } from '../../../shared/api/kusionstack/names.ts';
import { strategySchema } from '../../../shared/api/kusionstack/strategy.ts';
import { topologySchema } from '../../../shared/api/kusionstack/topology.ts';
import { namespacedKind } from '../../../shared/kube/kinds.ts';
import { apiVersionOf, type Kind, type KubeObject } from '../../../shared/kube/object.ts';
import type { Api, Finding } from '../api.ts';
import { rollout, run } from './subjects.ts';

export const kusionstack: Api = {
  name: 'KusionStack Rollout',
  subjects: [rollout, run],
  controllers: { batch: async () => (await import('../../../lambdas/batch/controller.ts')).batchController },
  supporting: [
    { kind: kusionKinds.strategy, schema: strategySchema },
    { kind: kusionKinds.topology, schema: topologySchema },
  ],
  unserved: [namespacedKind(apiVersionOf(kusionKinds.run), 'ScaleRun')],
  image: /kusionstack\/rollout[:@]/,
  review: (kind, object) => Promise.resolve(review(kind, object)),
};

function review(kind: Kind, object: KubeObject): Finding[] {
  const strategy = kind === kusionKinds.strategy && strategySchema.safeParse(object).data;
  const topology = kind === kusionKinds.topology && topologySchema.safeParse(object).data;
  const problems = [
    ...(strategy ? strategyProblems(strategy) : []),
    ...(topology ? topologyProblems(topology) : []),
  ];
  const findings = problems.map((message): Finding => ({ level: 'problem', message }));
  const { oneTimeStrategy } = kusionAnnotations;
  if (kind === kusionKinds.rollout && object.metadata.annotations?.[oneTimeStrategy])
    findings.push({
      level: 'warning',
      message: `${oneTimeStrategy} has no effect`,
      fix: "Edit the run's batches instead",
    });
  return findings;
}
