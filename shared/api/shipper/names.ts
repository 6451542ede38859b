// Stored in clusters, and shared with Shipper: never change a value.

export const shipperLabels = {
  application: 'shipper-app',
  release: 'shipper-release',
  hash: 'shipper-release-hash',
  ownedBy: 'shipper-owned-by',
  loadBalancer: 'shipper-lb',
  traffic: 'shipper-traffic-status',
} as const;

export const applicationAnnotations = {
  highestGeneration: 'shipper.booking.com/app.highestObservedGeneration',
  chartName: 'shipper.booking.com/app.chart.name',
  rawVersion: 'shipper.booking.com/app.chart.version.raw',
  resolvedVersion: 'shipper.booking.com/app.chart.version.resolved',
  /** From the user: what moves each step on. */
  advance: 'towpath.dev/advance',
  /** From the user: the order in which clusters take a step. */
  waves: 'towpath.dev/waves',
  /** The hash of the newest Release. After an abort, it tells whether the template has been edited since. */
  newestHash: 'towpath.dev/newest-hash',
  /** The clusters that may hold something of the Application's. Absent means any. */
  footprint: 'towpath.dev/clusters',
} as const;

export const releaseAnnotations = {
  generation: 'shipper.booking.com/release.generation',
  iteration: 'shipper.booking.com/release.template.iteration',
  clusters: 'shipper.booking.com/release.clusters',
  /** What automatic steps must remember, as JSON. */
  progress: 'towpath.dev/progress',
} as const;

/** On a new Release, until its Application has recorded it. */
export const UNRECORDED_FINALIZER = 'towpath.dev/unrecorded';

/** In member clusters. */
export const memberAnnotations = {
  /** On an anchor, once every object of its Release has been applied. */
  installed: 'towpath.dev/installed',
  /** On an object that Releases share: the names of the fields that its chart set, as JSON. */
  fields: 'towpath.dev/chart-fields',
} as const;
