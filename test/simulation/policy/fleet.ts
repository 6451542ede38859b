import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { canaryRollout } from '../../support/rollouts.ts';
import { imageOf } from '../model/workloads.ts';
import { World } from '../model/world.ts';
import { installRollout } from '../rollout/subject.ts';
import { TIMING } from './drivers.ts';
import { Office } from './office.ts';

export const GROUP = 'towpath.dev/group';
export const ORDER = 'towpath.dev/group-order';

export interface Member {
  group?: string;
  order?: number | string;
  team?: string;
  /** Absent for blue-green. */
  steps?: object[];
}

/** Several Rollouts in one namespace, each of four pods. */
export class Fleet {
  readonly world: World;
  readonly office: Office;

  constructor(world: World, members: Record<string, Member>) {
    this.world = world;
    this.office = new Office(world, 'shop');
    for (const [name, { group, order, team, steps }] of Object.entries(members)) {
      const { spec } = canaryRollout(name, { image: 'v1', steps });
      const annotations = { [ORDER]: order?.toString(), 'towpath.dev/settle-seconds': '0.25' };
      const metadata = { name, namespace: 'shop', labels: { [GROUP]: group, team }, annotations };
      if (!steps)
        world.store.create(kinds.service, {
          metadata: { name, namespace: 'shop' },
          spec: { selector: { app: name }, ports: [{ port: 80 }] },
        });
      const strategy = steps
        ? spec.strategy
        : { blueGreen: { activeService: name, scaleDownDelaySeconds: 1 } };
      world.store.create(argoKinds.rollout, { metadata, spec: { ...spec, strategy } });
    }
  }

  get all(): any[] {
    return this.world.store.all(argoKinds.rollout);
  }

  get(name: string): any {
    return this.all.find(({ metadata }) => metadata.name === name);
  }

  /** The pods that each is asked to run of this image. */
  pods(image: string): Record<string, number> {
    const sets = this.world.store.all(kinds.replicaSet).filter((each) => imageOf(each) === image);
    const ownedBy = (name: string) => sets.find(({ metadata }) => metadata.ownerReferences[0].name === name);
    return Object.fromEntries(
      this.all.map(({ metadata: { name } }) => [name, ownedBy(name)?.spec.replicas ?? 0]),
    );
  }

  patch(name: string, patch: object, subresource?: string): void {
    if (this.get(name))
      this.world.store.merge({ kind: argoKinds.rollout, namespace: 'shop', name }, patch, subresource);
  }

  apply(image: string, names = this.all.map(({ metadata }) => metadata.name)): void {
    for (const name of names)
      this.patch(name, { spec: { template: { spec: { containers: [{ name: 'app', image }] } } } });
  }

  command(name: string, status: object): void {
    this.patch(name, { status }, 'status');
  }

  promote(name: string): void {
    if (this.get(name)?.status?.pauseConditions) this.command(name, { pauseConditions: null });
  }

  delete(name: string): void {
    if (this.get(name)) this.world.store.delete({ kind: argoKinds.rollout, namespace: 'shop', name });
  }

  /** Does something, and lets it take effect. */
  async after(act: () => void, seconds = 10): Promise<void> {
    act();
    await this.world.run(seconds);
  }
}

/** With v1 deployed. */
export async function aFleetOf(members: Record<string, Member>): Promise<Fleet> {
  const fleet = new Fleet(new World(TIMING, () => installRollout({})), members);
  await fleet.world.run(20);
  return fleet;
}
