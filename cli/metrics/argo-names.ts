// The values that Argo's series give their labels.

/** `rollout_info`'s phase, by the reason of the condition Progressing. Any other reason is Progressing. */
export const ROLLOUT_PHASES: Record<string, string> = {
  NewReplicaSetAvailable: 'Completed',
  RolloutPaused: 'Paused',
  ReplicaSetCreateError: 'Error',
  ProgressDeadlineExceeded: 'Timeout',
  RolloutAborted: 'Abort',
};

/** By field of `trafficRouting`. Of several, the first here is named. */
export const ROUTER_NAMES: Record<string, string> = {
  appMesh: 'AppMesh',
  smi: 'SMI',
  nginx: 'Nginx',
  istio: 'Istio',
  ambassador: 'Ambassador',
  alb: 'ALB',
};

export const PROVIDER_NAMES: Record<string, string> = {
  prometheus: 'Prometheus',
  job: 'Job',
  kayenta: 'Kayenta',
  web: 'Web',
  datadog: 'Datadog',
  wavefront: 'Wavefront',
  newRelic: 'NewRelic',
  cloudWatch: 'CloudWatch',
  graphite: 'Graphite',
  influxdb: 'Influxdb',
  skywalking: 'skywalking',
  plugin: 'RPCPlugin',
};

export const TRIAL_PHASES = ['Pending', 'Running', 'Successful', 'Failed', 'Error', 'Inconclusive'];

/** Every series about one release, with its help. */
export const RELEASE_SERIES = {
  rollout_info: 'Always 1. The strategy, router and phase of a Rollout',
  rollout_info_replicas_available: 'Pods of a Rollout that are available',
  rollout_info_replicas_unavailable: 'Pods of a Rollout that are not available',
  rollout_info_replicas_desired: 'Pods that a Rollout asks for',
  rollout_info_replicas_updated: 'Pods of a Rollout that run its newest template',
  experiment_info: 'Always 1. The phase of an Experiment',
  analysis_run_info: 'Always 1. The phase of an AnalysisRun',
  analysis_run_phase: '1 for the phase that an AnalysisRun is in, and 0 for each other',
  analysis_run_metric_type: 'Always 1. The provider of a metric',
  analysis_run_metric_phase: '1 for the phase that a metric is in, and 0 for each other',
  towpath_release_info:
    'Always 1. The version of a release of any API, its last transition, and what it needs',
  towpath_release_transition_timestamp_seconds: "When a release's last transition happened",
};

export type SeriesName = keyof typeof RELEASE_SERIES;
