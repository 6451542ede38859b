// A Release's anchor is a ConfigMap that owns all its objects in one cluster. Deleting it uninstalls them.

import type { Deployment, Pod } from '../../../shared/api/core.ts';
import { memberAnnotations, shipperLabels } from '../../../shared/api/shipper/names.ts';
import {
  apiVersionOf,
  type Kind,
  type KubeObject,
  type OwnerReference,
} from '../../../shared/kube/object.ts';
import type { Lineage } from '../lineage.ts';
import type { Holdings } from '../snapshot.ts';

/** What one Release has in one cluster. */
export interface Footing {
  anchor?: KubeObject;
  deployment?: Deployment;
  pods: Pod[];
  isInstalled: boolean;
}

export const anchorName = (release: string): string => `${release}-anchor`;

export const releaseOf = ({ metadata }: KubeObject): string => metadata.labels?.[shipperLabels.release] ?? '';

export const ownerReference = (kind: Kind, { metadata: { name, uid } }: KubeObject): OwnerReference => ({
  apiVersion: apiVersionOf(kind),
  kind: kind.kind,
  name,
  uid,
});

export const isOwnedBy = ({ metadata }: KubeObject, owner: KubeObject): boolean =>
  !!metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid);

export function footingOf(release: string, { anchors, deployments, services, pods }: Holdings): Footing {
  const isOwn = (object: KubeObject) => releaseOf(object) === release;
  const [anchor, deployment] = [anchors.find(isOwn), deployments.find(isOwn)];
  const isInstalled =
    !!anchor?.metadata.annotations?.[memberAnnotations.installed] &&
    !!deployment &&
    isOwnedBy(deployment, anchor) &&
    services.some((service) => isOwnedBy(service, anchor));
  return { anchor, deployment, pods: pods.filter(isOwn), isInstalled };
}

/** The anchors of Releases that are gone, or that no longer belong in this cluster. */
export const leftoversIn = (cluster: string, { anchors }: Holdings, lineage: Lineage): KubeObject[] =>
  anchors.filter((anchor) => {
    const isIts = ({ name }: { name: string }) => name === releaseOf(anchor);
    return !lineage.misfits.some(isIts) && !lineage.active.find(isIts)?.clusters.includes(cluster);
  });
