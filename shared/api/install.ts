import { setTimeout as sleep } from 'node:timers/promises';
import type { Kube } from '../kube/api.ts';
import { KubeError } from '../kube/errors.ts';
import { kinds } from '../kube/kinds.ts';
import { type KubeObject, type NewObject, type Ref, refTo } from '../kube/object.ts';
import type { Condition } from './core.ts';
import { ownerLabel } from './crds.ts';

export interface InstalledCrd {
  name: string;
  /** `foreign` is somebody else's CRD of that name, left as it was. */
  outcome: 'created' | 'updated' | 'unchanged' | 'foreign';
}

interface Crd extends KubeObject {
  status?: { conditions?: Condition[] | null };
}

const establishSeconds = 30;

/** Creates missing CRDs and updates ours, then waits until those are served. Safe to repeat, or to run twice at once. */
export function installCrds(kube: Kube, crds: NewObject[]): Promise<InstalledCrd[]> {
  return Promise.all(
    crds.map(async (crd) => {
      const ref = refTo(kinds.customResourceDefinition, crd);
      const outcome = await createOrUpdate(kube, ref, crd);
      if (outcome !== 'foreign') await established(kube, ref);
      return { name: ref.name, outcome };
    }),
  );
}

async function createOrUpdate(kube: Kube, ref: Ref, crd: NewObject): Promise<InstalledCrd['outcome']> {
  let existing = await kube.get(ref);
  if (!existing) {
    try {
      await kube.create(ref.kind, crd);
      return 'created';
    } catch (error) {
      if (error instanceof KubeError && error.status === 409) existing = await kube.get(ref);
      if (!existing) throw error;
    }
  }
  if (!isOurs(existing)) return 'foreign';

  // Guarded by uid and generation, since the server's own status writes would break a resourceVersion guard.
  const { uid, generation } = existing.metadata;
  const patched = await kube.jsonPatch(ref, [
    { op: 'test', path: '/metadata/uid', value: uid },
    { op: 'test', path: '/metadata/generation', value: generation },
    { op: 'replace', path: '/spec', value: crd.spec },
  ]);
  return patched.metadata.generation === generation ? 'unchanged' : 'updated';
}

/** Applying upstream's CRD over ours leaves our label behind, but adds the mark of the tool that generated it. */
const isOurs = ({ metadata }: KubeObject): boolean =>
  metadata.labels?.[ownerLabel.key] === ownerLabel.value &&
  !metadata.annotations?.['controller-gen.kubebuilder.io/version'];

async function established(kube: Kube, ref: Ref): Promise<void> {
  const deadline = Date.now() + establishSeconds * 1000;
  do {
    const conditions = (await kube.get<Crd>(ref))?.status?.conditions ?? [];
    if (conditions.some(({ type, status }) => type === 'Established' && status === 'True')) return;
    const clash = conditions.find(({ type, status }) => type === 'NamesAccepted' && status === 'False');
    if (clash) throw new Error(`The API server will not serve the CRD ${ref.name}: ${clash.message}`);
    await sleep(100);
  } while (Date.now() < deadline);
  throw new Error(`The CRD ${ref.name} was not established within ${establishSeconds} s`);
}
