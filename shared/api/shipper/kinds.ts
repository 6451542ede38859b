import { clusterKind, namespacedKind } from '../../kube/kinds.ts';

const apiVersion = 'shipper.booking.com/v1alpha1';

export const shipperKinds = {
  application: namespacedKind(apiVersion, 'Application'),
  release: namespacedKind(apiVersion, 'Release'),
  installationTarget: namespacedKind(apiVersion, 'InstallationTarget'),
  capacityTarget: namespacedKind(apiVersion, 'CapacityTarget'),
  trafficTarget: namespacedKind(apiVersion, 'TrafficTarget'),
  cluster: clusterKind(apiVersion, 'Cluster'),
  rolloutBlock: namespacedKind(apiVersion, 'RolloutBlock'),
} as const;
