import { analysisTemplateSchema } from '../../../shared/api/argo/analysis.ts';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { ARGO_LEASE } from '../../../shared/delivery/rival.ts';
import type { Api } from '../api.ts';
import { review } from './review.ts';
import { rollout } from './rollout.ts';
import { analysisRun, experiment } from './trials.ts';

export const argo: Api = {
  name: 'Argo Rollouts',
  subjects: [rollout, experiment, analysisRun],
  controllers: {
    rollout: async () => (await import('../../../lambdas/rollout/controller.ts')).rolloutController,
    experiment: async () => (await import('../../../lambdas/experiment/controller.ts')).experimentController,
    analysis: async () => (await import('../../../lambdas/analysis/controller.ts')).analysisController,
  },
  supporting: [
    { kind: argoKinds.analysisTemplate, schema: analysisTemplateSchema },
    { kind: argoKinds.clusterAnalysisTemplate, schema: analysisTemplateSchema },
  ],
  unserved: [],
  image: /(^|\/)argo-rollouts[:@]/,
  lease: ARGO_LEASE,
  review,
};
