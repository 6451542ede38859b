import { World } from '../model/world.ts';
import { installRelease, Shop, type Template } from './shop.ts';

// Builders for scenario tests.

export { conditionOf, isComplete, step, waitsOf } from '../../support/releases.ts';

/** Time enough for a whole step, and well short of any retry of a chart. */
export const wait = (shop: Shop, seconds = 12): Promise<void> => shop.world.run(seconds);

/** Two clusters, east and west, and no Application yet. It will have a settle time of 1 s. */
export function aFleet(): Shop {
  const shop = new Shop(new World({ seed: 1, watch: 20, replicaSetSync: 20, podStart: 200 }, installRelease));
  shop.annotations = { 'towpath.dev/settle-seconds': '1' };
  for (const name of ['east', 'west']) shop.addCluster(name);
  return shop;
}

export async function apply(shop: Shop, changes: Partial<Template> = {}): Promise<Shop> {
  shop.apply(changes);
  await wait(shop);
  return shop;
}

export async function stepTo(shop: Shop, step: number): Promise<void> {
  shop.stepTo(step);
  await wait(shop);
}

/** v1 is complete, with four replicas in each cluster unless `template` says otherwise. */
export const anApplication = (template: Partial<Template> = {}): Promise<Shop> => apply(aFleet(), template);

/** The same, with v2 at the first of three steps: staging, half and full on. */
export async function anUpdate(annotations: Record<string, string> = {}, template: Partial<Template> = {}) {
  const shop = await anApplication(template);
  shop.annotate(annotations);
  return apply(shop, { image: 'v2', strategy: 'vanguard' });
}

export const everywhere = (pods: string) => ({ east: pods, west: pods });

/** The reasons of the writes from now on that match. */
export function writesFrom({ world }: Shop, pattern = /./): () => string[] {
  const start = world.writes.length;
  return () =>
    world.writes
      .slice(start)
      .map(({ reason }) => reason)
      .filter((reason) => pattern.test(reason));
}
