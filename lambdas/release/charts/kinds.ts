import { namespacedKind } from '../../../shared/kube/kinds.ts';
import type { Kind } from '../../../shared/kube/object.ts';
import type { ChartObject } from './manifests.ts';

/** For a custom kind that the usual rules get wrong. Either one, if false, gives an address that does not exist. */
export const PLURAL_ANNOTATION = 'towpath.dev/plural';
const SCOPE_ANNOTATION = 'towpath.dev/scope';

/** The built-in kinds that have no namespace, by group. */
const CLUSTER_SCOPED = new Map([
  ['', /^(Namespace|Node|PersistentVolume)$/],
  ['admissionregistration.k8s.io', /./],
  ['apiextensions.k8s.io', /./],
  ['apiregistration.k8s.io', /./],
  ['certificates.k8s.io', /^(CertificateSigningRequest|ClusterTrustBundle)$/],
  ['flowcontrol.apiserver.k8s.io', /./],
  ['networking.k8s.io', /^(IngressClass|IPAddress|ServiceCIDR)$/],
  ['node.k8s.io', /./],
  ['rbac.authorization.k8s.io', /^Cluster/],
  ['resource.k8s.io', /^(DeviceClass|ResourceSlice)$/],
  ['scheduling.k8s.io', /^PriorityClass$/],
  ['storage.k8s.io', /^(?!CSIStorageCapacity$)/],
]);

/** Where an object is sent, found without asking a cluster. */
export function kindOf({ apiVersion, kind: name, metadata }: ChartObject): Kind {
  const kind = namespacedKind(apiVersion, name, metadata.annotations?.[PLURAL_ANNOTATION] ?? pluralOf(name));
  const isClusterScoped =
    CLUSTER_SCOPED.get(kind.group)?.test(name) || metadata.annotations?.[SCOPE_ANNOTATION] === 'Cluster';
  return { ...kind, namespaced: !isClusterScoped };
}

function pluralOf(kind: string): string {
  const word = kind.toLowerCase();
  if (word === 'endpoints') return word;
  if (/(s|x|ch|sh)$/.test(word)) return `${word}es`;
  return /[^aeiou]y$/.test(word) ? `${word.slice(0, -1)}ies` : `${word}s`;
}

const FIRST = [
  ['Namespace', 'ResourceQuota', 'LimitRange', 'Secret', 'ConfigMap'],
  ['StorageClass', 'PersistentVolume', 'PersistentVolumeClaim', 'ServiceAccount', 'CustomResourceDefinition'],
  ['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding', 'Service'],
  ['DaemonSet', 'Pod', 'ReplicationController', 'ReplicaSet', 'Deployment', 'StatefulSet', 'Job', 'CronJob'],
  ['Ingress', 'APIService'],
].flat();

const rankOf = ({ kind }: ChartObject): number => (FIRST.includes(kind) ? FIRST.indexOf(kind) : FIRST.length);
const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);

export const byInstallOrder = (a: ChartObject, b: ChartObject): number =>
  rankOf(a) - rankOf(b) || compare(a.kind, b.kind) || compare(a.metadata.name, b.metadata.name);
