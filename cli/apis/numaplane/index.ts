import { readConfig } from '../../../lambdas/isbservice/config.ts';
import { asPipelineRollout } from '../../../lambdas/isbservice/validate.ts';
import { numaplaneKinds } from '../../../shared/api/numaplane/kinds.ts';
import { NUMAPLANE_LEASE } from '../../../shared/api/numaplane/names.ts';
import { namespacedKind } from '../../../shared/kube/kinds.ts';
import { apiVersionOf } from '../../../shared/kube/object.ts';
import type { Api } from '../api.ts';
import { pipelineRollout, serviceRollout } from './subjects.ts';

export const numaplane: Api = {
  name: 'Numaplane',
  subjects: [serviceRollout, pipelineRollout],
  controllers: {
    isbservice: async () => (await import('../../../lambdas/isbservice/controller.ts')).isbserviceController,
  },
  supporting: [],
  unserved: ['MonoVertexRollout', 'NumaflowControllerRollout'].map((kind) =>
    namespacedKind(apiVersionOf(numaplaneKinds.serviceRollout), kind),
  ),
  image: /(^|\/)numaplane(-controller)?[:@]/,
  lease: NUMAPLANE_LEASE,
  // Under its own key a PipelineRollout is only enrolled, so its planner would not get as far as its spec.
  async review(kind, object, { reads }) {
    if (kind !== numaplaneKinds.pipelineRollout) return [];
    const { problem } = asPipelineRollout(object, await readConfig(reads, object.metadata.namespace ?? ''));
    return problem ? [{ level: 'problem', message: problem.message }] : [];
  },
};
