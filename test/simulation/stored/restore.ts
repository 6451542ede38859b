// Each file here holds the objects that version 0.1.0 (900c699) had stored in the model, in mid-run.
// Uids and pods' names are altered, so that the model's own do not collide with them.
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { refTo } from '../../../shared/kube/object.ts';
import { gatewayKinds } from '../../../shared/traffic/routers/gateway-api/objects.ts';
import { istioKinds } from '../../../shared/traffic/routers/istio/objects.ts';
import type { Store } from '../model/store.ts';

const known = [kinds, argoKinds, kusionKinds, shipperKinds, gatewayKinds, istioKinds].flatMap(Object.values);

export function restore(store: Store, objects: any[]): void {
  for (const object of objects) {
    const kind = known.find((each) => each.kind === object.kind && object.apiVersion.startsWith(each.group));
    if (!store.get(refTo(kind, object))) store.create(kind, object);
    store.update(kind, structuredClone(object));
    if (object.status) store.setStatus(kind, object, object.status);
  }
}
