import { apiVersionOf, type Kind, type NewMeta, type NewObject } from '../kube/object.ts';
import { ownerLabel } from './crds.ts';

export interface Manifest {
  kind: Kind;
  object: NewObject;
}

export const manifest = (kind: Kind, metadata: NewMeta, fields: object = {}): Manifest => ({
  kind,
  object: {
    apiVersion: apiVersionOf(kind),
    kind: kind.kind,
    metadata: { ...metadata, labels: { ...metadata.labels, [ownerLabel.key]: ownerLabel.value } },
    ...fields,
  },
});
