import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { liftRefusals, refuseCreates, refuseReads } from '../refusals.ts';
import type { App } from './app.ts';
import { named } from './manifests.ts';

const BLOCK = named(shipperKinds.rolloutBlock, 'sale');
const noSuchTemplate = { templates: [{ templateName: 'nowhere' }] };

/** Each is merged into a good strategy. */
const FLAWS = {
  'a value out of range': { canary: { steps: [{ setWeight: 500 }] }, blueGreen: { activeService: '' } },
  'a value of the wrong type': { canary: { steps: 'many' }, blueGreen: { previewReplicaCount: 'many' } },
  'a missing Service': { canary: { canaryService: 'nowhere' }, blueGreen: { activeService: 'nowhere' } },
  'a missing template': {
    canary: { analysis: noSuchTemplate },
    blueGreen: { prePromotionAnalysis: noSuchTemplate },
  },
};

export type Flaw = keyof typeof FLAWS;
export const flaws = Object.keys(FLAWS) as Flaw[];

export type Trouble =
  | 'freeze'
  | 'mend'
  | { flaw: Flaw }
  /** The HTTP status, or 0 for no answer. */
  | { refuseReplicaSets: number; andDryRuns: boolean }
  | { refuseReads: string; status: number };

/** What keeps a Rollout from going on until somebody mends it. */
export class Troubles {
  /** The kind that cannot be read. */
  unreadable: string | undefined;
  readonly #app: App;
  #intended: any;
  #flaw: Flaw | undefined;

  constructor(app: App) {
    this.#app = app;
    this.#intended = app.rollout.spec.strategy;
  }

  /** The strategy without its flaw. */
  get intended(): any {
    return this.#intended;
  }

  set intended(strategy: object) {
    this.#intended = strategy;
    this.#app.apply(strategy);
    if (this.#flaw) this.#spoil(this.#flaw);
  }

  get areAny(): boolean {
    const { world } = this.#app;
    return Boolean(this.#flaw ?? world.admission ?? world.onRead ?? world.store.get(BLOCK));
  }

  cause(trouble: Trouble): void {
    const { world } = this.#app;
    if (trouble === 'mend') return this.mend();
    if (trouble === 'freeze') {
      const metadata = { namespace: BLOCK.namespace, name: BLOCK.name };
      if (!world.store.get(BLOCK)) world.store.create(BLOCK.kind, { metadata, spec: { message: 'A sale' } });
    } else if ('flaw' in trouble) {
      this.#spoil(trouble.flaw);
    } else if ('refuseReads' in trouble) {
      this.unreadable = trouble.refuseReads;
      refuseReads(world, trouble.status, trouble.refuseReads);
    } else {
      refuseCreates(world, trouble.refuseReplicaSets, 'ReplicaSet');
      if (!trouble.andDryRuns) return;
      this.unreadable = undefined;
      refuseReads(world, trouble.refuseReplicaSets, 'ReplicaSet', true);
    }
  }

  mend(): void {
    const { world } = this.#app;
    liftRefusals(world);
    if (world.store.get(BLOCK)) world.store.delete(BLOCK);
    this.unreadable = this.#flaw = undefined;
    this.#app.setStrategy(this.#intended);
  }

  #spoil(flaw: Flaw): void {
    this.#flaw = flaw;
    const kind = this.#intended.canary ? 'canary' : 'blueGreen';
    this.#app.setStrategy({ [kind]: { ...this.#intended[kind], ...FLAWS[flaw][kind] } });
  }
}
