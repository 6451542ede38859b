import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { OVERRIDE_ANNOTATION } from '../../../shared/api/shipper/rollout-block.ts';
import { overridesOf, qualifiedName } from '../../../shared/delivery/blocks.ts';
import type { Kind, KubeObject } from '../../../shared/kube/object.ts';
import type { Plan, Write } from '../../../shared/plan/controller.ts';
import { eventAbout, patch } from '../../../shared/plan/writes.ts';
import type { BlockSnapshot } from './observe.ts';

export function plan({ name, block, applications, releases }: BlockSnapshot): Plan {
  if (block) {
    const overrides = { application: namesOf(applications), release: namesOf(releases) };
    return {
      writes: patch(
        shipperKinds.rolloutBlock,
        block,
        { status: { overrides } },
        { reason: 'record overrides' },
      ),
    };
  }
  // Applications go first, since a new Release inherits its Application's overrides.
  return {
    writes: [
      ...applications.flatMap((each) => withdraw(name, shipperKinds.application, each)),
      ...releases.flatMap((each) => withdraw(name, shipperKinds.release, each)),
    ],
  };
}

const namesOf = (objects: KubeObject[]): string => objects.map(qualifiedName).sort().join(',');

function withdraw(override: string, kind: Kind, object: KubeObject): Write[] {
  const rest = overridesOf(object).filter((each) => each !== override);
  const annotations = { [OVERRIDE_ANNOTATION]: rest.join(',') || null };
  const message = `Removed the override of ${override}: there is no such RolloutBlock`;
  const events = [eventAbout(kind, object, { reason: 'RolloutBlockOverrideRemoved', message })];
  return patch(
    kind,
    object,
    { metadata: { annotations } },
    { reason: `remove the override of ${override}`, events },
  );
}
