import { chooseControllers } from '../install/controllers.ts';
import { accessByFunction } from '../install/rbac.ts';
import { kinds } from '../kube/kinds.ts';
import { otherController } from './rival.ts';

it.each([
  ['argo-rollouts-controller-lock', undefined, true],
  ['argo-rollouts-controller-lock', 'blue', true],
  ['argo-rollouts-controller-lock-blue', 'blue', true],
  ['argo-rollouts-controller-lock-blue', 'green', false],
  ['argo-rollouts-controller-lock-blue', undefined, false],
])('takes the holder of %s for a rival of the instance %s: %s', async (name, instanceId, isRival) => {
  const spec = { holderIdentity: 'argo', renewTime: new Date().toISOString(), leaseDurationSeconds: 600 };
  const lease = { metadata: { name, namespace: 'argo' }, spec };
  const reads: any = {
    list: async (_, { fieldSelector }) => (fieldSelector === `metadata.name=${name}` ? [lease] : []),
  };

  const rival = await otherController(reads, { scope: { instanceId } });

  expect(rival?.lease).toBe(isRival ? `argo/${name}` : undefined);
});

it("lets each of Argo's controllers read the Lease of its instance", () => {
  const access = accessByFunction(chooseControllers(), { instanceId: 'blue' });
  for (const name of ['rollout', 'analysis', 'experiment', 'service']) {
    expect(access[name].find(({ kind }) => kind === kinds.lease)!.names).toEqual([
      'argo-rollouts-controller-lock',
      'argo-rollouts-controller-lock-blue',
    ]);
  }
});
