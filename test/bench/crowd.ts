import { argoKinds } from '../../shared/api/argo/kinds.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { controllerReference } from '../../shared/kube/object.ts';
import { Fleet, inTurns } from './fleet.ts';
import { type Ground, towpath, using } from './sides.ts';

const PER_NAMESPACE = 500;

/** Rollouts at rest, with no pods. Each is a copy of one that Towpath has deployed, which is far quicker than deploying it. */
export async function addCrowd(ground: Ground, size: number): Promise<void> {
  const { kube } = ground.cluster;
  const model = await using(towpath({ on: ground }), async (side) => {
    const fleet = await Fleet.of(kube, 'model', 1, async ({ spec }) => void (spec.replicas = 0));
    await side.rest();
    fleet.close();
    const [[rollout], [replicaSet]] = await Promise.all(
      [argoKinds.rollout, kinds.replicaSet].map((kind) => kube.list<any>(kind, { namespace: 'model' })),
    );
    return JSON.stringify({ rollout, replicaSet });
  });
  for (let first = 0; first < size; first += PER_NAMESPACE) {
    const namespace = `crowd-${first}`;
    await kube.create(kinds.namespace, { metadata: { name: namespace } });
    const names = Array.from({ length: Math.min(PER_NAMESPACE, size - first) }, (_, index) => `app-${index}`);
    await inTurns(names, (name) => copy(kube, JSON.parse(model.replaceAll('app-0', name)), namespace));
  }
}

async function copy(kube: Kube, { rollout, replicaSet }, namespace: string): Promise<void> {
  const bare = ({ metadata: { name, labels, annotations }, spec }, more = {}) => ({
    metadata: { name, namespace, labels, annotations, ...more },
    spec,
  });
  const owner = await kube.create(argoKinds.rollout, bare(rollout));
  const ownerReferences = [controllerReference(argoKinds.rollout, owner)];
  await kube.create(kinds.replicaSet, bare(replicaSet, { ownerReferences }));
  const ref = { kind: argoKinds.rollout, namespace, name: rollout.metadata.name };
  await kube.mergePatch(ref, { status: { ...rollout.status, observedGeneration: '1' } }, 'status');
}
