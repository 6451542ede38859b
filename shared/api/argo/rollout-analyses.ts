import type { Rollout, RolloutAnalysis } from './rollout.ts';

export interface AnalysisUse {
  /** Its path under `spec.strategy`. */
  field: string;
  analysis: RolloutAnalysis;
  /** Whether the Rollout waits for its end. */
  isAwaited: boolean;
}

/** Every place where a Rollout asks for an analysis, those inside experiment steps included. */
export function analysesOf({ spec }: Rollout): AnalysisUse[] {
  const { canary, blueGreen } = spec.strategy ?? {};
  const use = (field: string, analysis: RolloutAnalysis | undefined, isAwaited: boolean) =>
    analysis ? [{ field, analysis, isAwaited }] : [];
  return [
    ...use('blueGreen.prePromotionAnalysis', blueGreen?.prePromotionAnalysis, true),
    ...use('blueGreen.postPromotionAnalysis', blueGreen?.postPromotionAnalysis, true),
    ...use('canary.analysis', canary?.analysis, false),
    ...(canary?.steps ?? []).flatMap(({ analysis, experiment }, step) => [
      ...use(`canary.steps[${step}].analysis`, analysis, true),
      ...(experiment?.analyses ?? []).flatMap(({ templateName, clusterScope, args }, index) => {
        const field = `canary.steps[${step}].experiment.analyses[${index}]`;
        return use(field, { templates: [{ templateName, clusterScope }], args }, false);
      }),
    ]),
  ];
}

export const templatesOf = ({ templates = [] }: RolloutAnalysis) =>
  templates.map(({ templateName = '', clusterScope }) => ({ templateName, clusterScope }));
