import { argoKinds } from '../api/argo/kinds.ts';
import { shipperKinds } from '../api/shipper/kinds.ts';
import { shipperLabels } from '../api/shipper/names.ts';
import { kinds, namespacedKind } from '../kube/kinds.ts';
import { fields, type Kind, type KubeObject } from '../kube/object.ts';
import { blockAccess, blockUpkeep, blockWatch } from './blocks.ts';
import { deliveryAccess, deliveryWatches } from './delivery.ts';
import type { Access, ControllerEntry } from './entry.ts';
import { itself, namedByLabel, type Watch } from './watch.ts';

const { application, installationTarget, capacityTarget, trafficTarget, cluster } = shipperKinds;
const targets = [installationTarget, capacityTarget, trafficTarget];

const ofApplication = {
  wakes: [namedByLabel(application, shipperLabels.application)],
  marks: [{ label: shipperLabels.application }],
};

/** With no status subresource, our own reports raise the generation. */
const allButStatus = ({ metadata, spec }: KubeObject) => [
  spec,
  fields(metadata, ['labels', 'annotations', 'ownerReferences']),
];

const inMembers = (kind: Kind, more: Partial<Watch>): Watch => ({
  kind,
  ...ofApplication,
  inMembers: true,
  labelSelector: shipperLabels.application,
  ...more,
});

/** What a chart may hold unless a member grants more. */
const chartKinds = [
  kinds.configMap,
  kinds.secret,
  kinds.serviceAccount,
  kinds.role,
  kinds.roleBinding,
  kinds.service,
  kinds.deployment,
  kinds.job,
  kinds.ingress,
  namespacedKind('v1', 'PersistentVolumeClaim'),
  namespacedKind('batch/v1', 'CronJob'),
  namespacedKind('autoscaling/v2', 'HorizontalPodAutoscaler'),
  namespacedKind('policy/v1', 'PodDisruptionBudget'),
  namespacedKind('networking.k8s.io/v1', 'NetworkPolicy', 'networkpolicies'),
];

const each = (some: Kind[], access: Omit<Access, 'kind'>): Access[] =>
  some.map((kind) => ({ kind, ...access }));

export const release: ControllerEntry = {
  name: 'release',
  onByDefault: false,
  concurrency: 10,
  needsHelm: true,
  roots: [application, ...blockUpkeep.roots],
  watches: [
    { kind: application, wakes: [itself], fingerprint: allButStatus },
    ...[shipperKinds.release, ...targets].map((kind): Watch => ({
      kind,
      ...ofApplication,
      fingerprint: allButStatus,
    })),
    // Any Application may be waiting for a cluster.
    { kind: cluster, wakes: [], wakesNamespace: { everywhereFrom: '' }, fingerprint: allButStatus },
    blockWatch,
    ...deliveryWatches('release', [application]),
    ...blockUpkeep.watches,
    // Anchors. Resync finds those of an Application whose deletion was missed.
    inMembers(kinds.configMap, {
      labelSelector: `${shipperLabels.application},!${shipperLabels.ownedBy}`,
      metadataOnly: true,
    }),
    inMembers(kinds.service, { metadataOnly: true, fingerprint: ({ metadata }) => metadata.labels }),
    inMembers(kinds.deployment, { fingerprint: ({ metadata, status }) => [metadata.generation, status] }),
    inMembers(kinds.pod, {
      fingerprint: ({ metadata, status }) => [
        metadata.labels,
        fields(status, ['phase', 'conditions', 'containerStatuses', 'initContainerStatuses']),
      ],
    }),
    inMembers(kinds.endpointSlice, { metadataOnly: true }),
  ],
  alongside: {
    controller: 'analysis',
    watches: [
      {
        kind: argoKinds.analysisRun,
        ...ofApplication,
        fingerprint: ({ status }) => fields(status, ['phase']),
      },
    ],
    access: [
      { kind: argoKinds.analysisRun, verbs: ['list', 'create', 'patch'], why: 'judge a step' },
      ...each([argoKinds.analysisTemplate, argoKinds.clusterAnalysisTemplate], {
        verbs: ['get'],
        why: 'build analysis runs',
      }),
    ],
  },
  transitions: {
    ReleaseCreated: 'started',
    WaitingForCommand: 'paused',
    ReleaseCompleted: 'promoted',
    ReleaseAborted: 'aborted',
    AnalysisRunFailed: 'analysis-failed',
  },
  access: [
    {
      kind: application,
      verbs: ['get', 'list', 'patch'],
      why: 'read the template; record history; roll back',
    },
    {
      kind: shipperKinds.release,
      verbs: ['list', 'create', 'patch', 'delete'],
      why: 'make, advance and prune Releases',
    },
    ...each(targets, {
      verbs: ['list', 'create', 'patch', 'delete'],
      why: 'say what each cluster should run; adopt a target',
    }),
    ...each([capacityTarget, trafficTarget], {
      subresource: 'status',
      verbs: ['patch'],
      why: 'record progress',
    }),
    { kind: cluster, verbs: ['list'], why: 'choose clusters' },
    blockAccess,
    ...blockUpkeep.access,
    ...deliveryAccess,
    { kind: kinds.event, verbs: ['create'], why: 'report transitions' },
  ],
  memberAccess: [
    ...each(chartKinds, { verbs: ['get', 'create', 'patch'], why: 'install charts; scale Deployments' }),
    // A server with OwnerReferencesPermissionEnforcement asks for this before it lets an owner be added.
    ...each(chartKinds, { verbs: ['delete'], why: 'share objects between Releases; uninstall by anchor' }),
    { kind: kinds.configMap, verbs: ['list'], why: 'find anchors' },
    ...each([kinds.deployment, kinds.service, kinds.endpointSlice], {
      verbs: ['list'],
      why: 'see capacity and traffic',
    }),
    { kind: kinds.pod, verbs: ['list', 'patch'], why: 'give pods traffic by label' },
  ],
};
