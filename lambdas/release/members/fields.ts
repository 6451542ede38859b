// When a shared object passes from one chart to the next, the fields that only the last chart set must go, and
// those that the server or another controller set must stay. So the object records the names of its chart's fields.

import { memberAnnotations } from '../../../shared/api/shipper/names.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import type { ChartObject } from '../charts/manifests.ts';
import { jsonIn } from '../json.ts';

type Fields = Record<string, unknown>;

const isMap = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const namesIn = (map: Fields): Fields =>
  Object.fromEntries(Object.entries(map).map(([name, value]) => [name, isMap(value) ? namesIn(value) : 0]));

export function withFields(object: ChartObject): ChartObject {
  const annotations = {
    ...object.metadata.annotations,
    [memberAnnotations.fields]: JSON.stringify(namesIn(object)),
  };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** A merge patch from the chart that `existing` follows to `wanted`. */
export function withRemovals(wanted: ChartObject, existing: KubeObject): Fields {
  const recorded = jsonIn(existing.metadata.annotations?.[memberAnnotations.fields]);
  if (isMap(recorded)) return removing(recorded, wanted);
  // Shipper kept no record, and left the chart's own selector in the production Service.
  const isService = wanted.kind === 'Service' && isMap(existing.spec);
  return isService ? removing({ spec: { selector: (existing.spec as Fields).selector } }, wanted) : wanted;
}

function removing(last: Fields, wanted: Fields): Fields {
  const changes = new Map(Object.entries(wanted));
  for (const [name, before] of Object.entries(last)) {
    const after = changes.get(name);
    if (isMap(before) && isMap(after)) changes.set(name, removing(before, after));
    else if (after === undefined) changes.set(name, null);
  }
  return Object.fromEntries(changes);
}
