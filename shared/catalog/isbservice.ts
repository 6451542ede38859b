import { numaflowKinds, numaplaneKinds, riderKinds } from '../api/numaplane/kinds.ts';
import {
  numaAnnotations,
  numaflowLabels,
  numaLabels,
  NUMAPLANE_LEASE,
  parentNameOf,
} from '../api/numaplane/names.ts';
import { BLOCKS_CONTROLLER } from '../delivery/blocks.ts';
import { kinds } from '../kube/kinds.ts';
import { fields, type KubeObject } from '../kube/object.ts';
import { blockAccess, blockWatch } from './blocks.ts';
import { deliveryAccess, deliveryWatches } from './delivery.ts';
import type { Access, ControllerEntry } from './entry.ts';
import { itself, namedByAnnotation, namedByLabel, owner, type WakeRule } from './watch.ts';

const { serviceRollout, pipelineRollout } = numaplaneKinds;

/** From a route to a service, the route to that service's rollout. */
const parentOf =
  (toService: WakeRule): WakeRule =>
  (metadata, kind) =>
    toService(metadata, kind).flatMap(({ namespace, name: service }) => {
      const name = parentNameOf(service);
      return name ? [{ kind: serviceRollout, namespace, name }] : [];
    });

const keyHolder = namedByAnnotation(serviceRollout, numaAnnotations.key);

const ofRollout = ({ metadata, status }: KubeObject) => [
  fields(metadata, ['generation', 'labels', 'annotations', 'finalizers']),
  !status,
];

const ofChild = ({ metadata, status }: KubeObject) => [
  fields(metadata, ['generation', 'labels', 'annotations', 'ownerReferences']),
  fields(status, ['phase', 'observedGeneration', 'conditions', 'drainedOnPause']),
];

/**
 * A PipelineRollout is reconciled under the key of the ISBServiceRollout that its spec names. Routes see only
 * metadata, so it also has a key of its own, whose only write copies that name into an annotation.
 */
export const isbservice: ControllerEntry = {
  name: 'isbservice',
  onByDefault: false,
  concurrency: 10,
  roots: [serviceRollout, pipelineRollout],
  watches: [
    { kind: serviceRollout, wakes: [itself], fingerprint: ofRollout },
    { kind: pipelineRollout, wakes: [itself, keyHolder], fingerprint: ofRollout },
    {
      kind: numaflowKinds.service,
      wakes: [namedByLabel(serviceRollout, numaLabels.parent)],
      fingerprint: ofChild,
    },
    {
      kind: numaflowKinds.pipeline,
      wakes: [keyHolder, namedByLabel(serviceRollout, numaLabels.serviceRollout)],
      fingerprint: ofChild,
    },
    {
      kind: kinds.statefulSet,
      wakes: [parentOf(namedByLabel(numaflowKinds.service, numaflowLabels.service))],
      marks: [{ label: numaflowLabels.service }],
      fingerprint: ({ metadata, status }) => [
        metadata.generation,
        fields(status, ['observedGeneration', 'updatedReplicas']),
      ],
    },
    {
      kind: riderKinds.budget,
      wakes: [parentOf(owner(numaflowKinds.service))],
      marks: [{ owner: numaflowKinds.service }],
      metadataOnly: true,
      fingerprint: ({ metadata }) => metadata.generation,
    },
    ...deliveryWatches('isbservice', [serviceRollout], { sharesKeys: true }),
  ],
  alongside: { controller: BLOCKS_CONTROLLER, watches: [blockWatch], access: [blockAccess] },
  transitions: {
    UpgradeStarted: 'started',
    UpgradePromoted: 'promoted',
    UpgradeFailed: 'analysis-failed',
    UpgradeDiscontinued: 'aborted',
  },
  access: [
    ...[serviceRollout, pipelineRollout].flatMap((kind): Access[] => [
      { kind, verbs: ['get', 'list', 'patch'], why: 'read the spec; keep the finalizer' },
      { kind, subresource: 'status', verbs: ['patch'], why: 'record progress' },
    ]),
    ...[serviceRollout, pipelineRollout, numaflowKinds.service].map((kind): Access => ({
      kind,
      subresource: 'finalizers',
      verbs: ['update'],
      why: 'set owner references that block deletion',
    })),
    ...[numaflowKinds.service, numaflowKinds.pipeline].map((kind): Access => ({
      kind,
      verbs: ['list', 'create', 'patch', 'delete'],
      why: 'run each version',
    })),
    { kind: numaflowKinds.vertex, verbs: ['list', 'patch'], why: 'assess a pipeline; give its pods back' },
    { kind: kinds.statefulSet, verbs: ['list'], why: 'see that a service has taken a change' },
    ...Object.values(riderKinds).map((kind): Access => ({
      kind,
      verbs: ['list', 'create', 'patch', 'delete'],
      why: "keep a service's disruption budget and riders",
    })),
    { kind: kinds.configMap, verbs: ['get', 'list'], why: "read Numaplane's settings" },
    {
      kind: kinds.lease,
      verbs: ['list'],
      names: [NUMAPLANE_LEASE],
      why: "stand back while Numaplane's own controller is running",
    },
    ...deliveryAccess,
    { kind: kinds.event, verbs: ['create'], why: 'report transitions' },
  ],
};
