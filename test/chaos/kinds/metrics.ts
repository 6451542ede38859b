import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { serve } from '../../support/http-server.ts';
import type { Tenant } from '../tenant.ts';
import type { Stories } from './rollout.ts';

export const check = { templates: [{ templateName: 'check' }] };

/** Makes the AnalysisTemplate `check` and its metric source, and gives the releases that it must stop. */
export async function withMetrics(tenant: Tenant): Promise<Stories> {
  const healthy = { errors: 0 };
  let answer: object = healthy;
  const server = await serve(() => answer);
  tenant.cleanUps.push(server.stop);
  const metric = {
    name: 'errors',
    count: 2,
    interval: '1s',
    consecutiveErrorLimit: 1,
    successCondition: 'result < 0.01',
    provider: { web: { url: server.url, jsonPath: '{$.errors}' } },
  };
  await tenant.create(argoKinds.analysisTemplate, {
    metadata: { name: 'check' },
    spec: { metrics: [metric] },
  });

  const stoppedBy =
    (bad: object): Stories[string] =>
    async (user) => {
      answer = bad;
      await user.update({ isDoomed: true });
      await user.isAborted();
      await user.undo();
      answer = healthy;
    };
  return { 'stopped by bad data': stoppedBy({ errors: 0.5 }), 'stopped by no data': stoppedBy({}) };
}
