import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { type Kind, refTo } from '../../../shared/kube/object.ts';
import { difference, merged } from '../../../shared/plan/writes.ts';
import { isComplete } from '../../support/releases.ts';
import { namespace, type Shop } from './shop.ts';

type Undo = () => void;

const GENERATION = 'shipper.booking.com/release.generation';
const annotating = (name: string, value: string) => ({ metadata: { annotations: { [name]: value } } });

function change({ world: { store } }: Shop, kind: Kind, before: any, patch: object): Undo {
  if (!before) return () => {};
  const ref = refTo(kind, before);
  store.merge(ref, patch);
  const undoing = difference(merged(before, patch), before) ?? {};
  return () => store.get(ref)?.metadata.uid === before.metadata.uid && store.merge(ref, undoing);
}

const ofApplication = (patch: object) => (shop: Shop) =>
  change(shop, shipperKinds.application, shop.application, patch);

/** Only a Release that the Application has listed can be placed without its generation. */
const listed = (shop: Shop) =>
  shop.releases.filter(({ metadata }) => shop.application.status.history.includes(metadata.name));

/** Each makes a bad edit, and gives what undoes it. */
export const EDITS = {
  invalidApplication: ofApplication({ spec: { revisionHistoryLimit: 'many' } }),
  invalidRules: ofApplication(annotating('towpath.dev/advance', '[')),
  unknownWave: ofApplication(annotating('towpath.dev/waves', '[nowhere]')),
  invalidSettleTime: ofApplication(annotating('towpath.dev/settle-seconds', 'soon')),
  brokenContender: (shop) =>
    change(shop, shipperKinds.release, listed(shop).at(-1), annotating(GENERATION, 'x')),
  brokenIncumbent: (shop) =>
    change(shop, shipperKinds.release, listed(shop).at(-2), annotating(GENERATION, 'x')),
  invalidIncumbent: (shop) =>
    change(shop, shipperKinds.release, listed(shop).slice(0, -1).findLast(isComplete), {
      spec: { environment: { chart: { name: '' } } },
    }),
  noTemplate(shop) {
    const { store } = shop.world;
    const ref = { kind: argoKinds.analysisTemplate, namespace, name: 'healthy' };
    if (store.get(ref)) store.delete(ref);
    return () => store.get(ref) ?? shop.addTemplate();
  },
} satisfies Record<string, (shop: Shop) => Undo>;
