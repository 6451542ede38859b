// Stored in clusters: never change them.

export const numaLabels = {
  parent: 'numaplane.numaproj.io/parent-rollout-name',
  state: 'numaplane.numaproj.io/upgrade-state',
  stateReason: 'numaplane.numaproj.io/upgrade-state-reason',
  result: 'numaplane.numaproj.io/progressive-result-state',
  forcePromote: 'numaplane.numaproj.io/force-promote',
  serviceRollout: 'numaplane.numaproj.io/isbsvc-name',
  service: 'numaplane.numaproj.io/isbsvc-child-name',
  config: 'numaplane.numaproj.io/config',
} as const;

export const numaAnnotations = {
  allowDataLoss: 'numaplane.numaproj.io/allow-data-loss',
  recyclableSince: 'numaplane.numaproj.io/recyclable-start-time',
  hash: 'numaplane.numaproj.io/hash',
  requiresDrain: 'numaplane.numaproj.io/requires-drain',
  markedForDeletion: 'numaplane.numaproj.io/marked-for-deletion',
  failingSince: 'numaplane.numaproj.io/drain-failure-start-time',
  forceDrainsStarted: 'numaplane.numaproj.io/force-drain-specs-started',
  forceDrainsCompleted: 'numaplane.numaproj.io/force-drain-specs-completed',
  instance: 'numaflow.numaproj.io/instance',
  pausedAt: 'numaflow.numaproj.io/pause-timestamp',
  /** Ours. On a PipelineRollout and its pipelines: the ISBServiceRollout under whose key they are reconciled. */
  key: 'towpath.dev/isbservice',
  /** Ours. On a child: hashes that tell whether it is the server's form of what its rollout asks for. */
  writtenFrom: 'towpath.dev/written-from',
  /** Ours. On a pipeline, as JSON: the sizes that its vertices have yet to get back. */
  podsOwed: 'towpath.dev/pods-owed',
  /** Ours. On a pipeline whose pause must last until it has drained, as JSON: its own `pauseGracePeriodSeconds`. */
  ownGrace: 'towpath.dev/own-pause-grace',
} as const;

/** What Numaflow puts on the objects that it makes. */
export const numaflowLabels = {
  service: 'numaflow.numaproj.io/isbsvc-name',
  pipeline: 'numaflow.numaproj.io/pipeline-name',
  vertex: 'numaflow.numaproj.io/vertex-name',
} as const;

export const NUMAPLANE_FINALIZER = 'numaplane.numaproj.io/numaplane-controller';

/** Numaplane's own controller holds a Lease of this name in its namespace. */
export const NUMAPLANE_LEASE = 'numaplane-controller-lock';

/** A child is named `<rollout>-<number>`. */
export const parentNameOf = (child: string): string | undefined => /^(.+)-\d+$/.exec(child)?.[1];
