import type { TableSpec } from '../../infra/local/template.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import type { ControllerEntry } from '../../shared/catalog/entry.ts';
import type { Watch } from '../../shared/catalog/watch.ts';
import { controllerReference, type KubeObject } from '../../shared/kube/object.ts';

/** An object in the namespace `shop`. */
export const anObject = (name: string, { metadata, ...rest }: any = {}): KubeObject => ({
  metadata: { name, namespace: 'shop', uid: `uid-${name}`, resourceVersion: '1', generation: 1, ...metadata },
  ...rest,
});

/** A ReplicaSet that the named Rollout controls. */
export const aChildOf = (rollout: string, { metadata, ...rest }: any = {}): KubeObject =>
  anObject(`${rollout}-abc`, {
    metadata: { ownerReferences: [controllerReference(argoKinds.rollout, anObject(rollout))], ...metadata },
    ...rest,
  });

export const anEntry = (name: string, watches: Watch[]): ControllerEntry => ({
  name,
  onByDefault: true,
  concurrency: 2,
  roots: [],
  watches,
  access: [],
});

export const aTable: TableSpec = {
  TableName: 'towpath',
  KeySchema: [{ AttributeName: 'id', KeyType: 'HASH' }],
  AttributeDefinitions: [{ AttributeName: 'id', AttributeType: 'S' }],
  BillingMode: 'PAY_PER_REQUEST',
};
