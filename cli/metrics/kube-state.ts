import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { towpathKinds } from '../../shared/api/towpath/kinds.ts';
import type { Kind } from '../../shared/kube/object.ts';
import { RELEASE_SERIES, ROLLOUT_PHASES, ROUTER_NAMES, type SeriesName, TRIAL_PHASES } from './argo-names.ts';

// kube-state-metrics can only copy fields. The series that need sums or names of their own come from recording rules,
// over parts whose names begin with `towpath_part_`.

type Paths = Record<string, string[]>;
const path = (text: string) => text.split('.');
const paths = (given: Record<string, string>): Paths =>
  Object.fromEntries(Object.entries(given).map(([label, text]) => [label, path(text)]));

type Name = SeriesName | `towpath_part_${string}`;
const metric = (name: Name, each: object, labels: Record<string, string> = {}) => ({
  name,
  help: (RELEASE_SERIES as Record<string, string>)[name] ?? "For Towpath's recording rules",
  each,
  labelsFromPath: paths(labels),
  // A field that is absent is no fault.
  errorLogV: 10,
});

const gauge = (field: string, nilIsZero = true) => ({
  type: 'Gauge',
  gauge: { path: path(field), nilIsZero },
});
/** On a map, an Info gives a series for each entry. So this reads one text, and its labels are given beside it. */
const one = { type: 'Info', info: { path: path('metadata.namespace'), labelsFromPath: { namespace: [] } } };
const keysOf = (field: string, labelFromKey: string) => ({
  type: 'Info',
  info: { path: path(field), labelFromKey },
});
const phases = (field: string, more: object = {}) => ({
  type: 'StateSet',
  stateSet: { path: path(field), labelName: 'phase', list: TRIAL_PHASES, ...more },
});

const resource = (
  { group, version, kind, plural }: Kind,
  metrics: object[],
  names: Record<string, string> = {},
) => ({
  groupVersionKind: { group, version, kind },
  resourcePlural: plural,
  metricNamePrefix: '',
  labelsFromPath: paths({ namespace: 'metadata.namespace', name: 'metadata.name', ...names }),
  metrics,
});

const OWNER = 'metadata.ownerReferences.0';
const CHAPTER = 'status.versions.-1';

/** For `--custom-resource-state-config-file`. */
export const kubeStateConfig = {
  kind: 'CustomResourceStateMetrics',
  spec: {
    resources: [
      resource(argoKinds.rollout, [
        metric('rollout_info_replicas_available', gauge('status.availableReplicas')),
        metric('rollout_info_replicas_updated', gauge('status.updatedReplicas')),
        metric('towpath_part_desired', gauge('spec.replicas', false)),
        metric('towpath_part_replicas', gauge('status.replicas')),
        metric('towpath_part_strategy', keysOf('spec.strategy', 'strategy')),
        metric('towpath_part_router', keysOf('spec.strategy.canary.trafficRouting', 'router')),
        metric('towpath_part_progress', one, {
          reason: 'status.conditions.[type=Progressing].reason',
          invalid: 'status.conditions.[type=InvalidSpec].status',
        }),
      ]),
      resource(argoKinds.experiment, [metric('experiment_info', one, { phase: 'status.phase' })]),
      resource(argoKinds.analysisRun, [
        metric('analysis_run_info', one, { phase: 'status.phase' }),
        metric('analysis_run_phase', phases('status.phase')),
        metric(
          'towpath_part_metric_phase',
          phases('status.metricResults', {
            valueFrom: ['phase'],
            labelsFromPath: paths({ metric: 'name', dry_run: 'dryRun' }),
          }),
        ),
      ]),
      resource(
        towpathKinds.history,
        [
          metric('towpath_release_info', one, {
            version: `${CHAPTER}.version`,
            transition: `${CHAPTER}.transitions.-1.what`,
            state: 'status.state',
            hold: 'status.hold.kind',
          }),
          metric(
            'towpath_release_transition_timestamp_seconds',
            gauge(`${CHAPTER}.transitions.-1.at`, false),
          ),
        ],
        { name: `${OWNER}.name`, kind: `${OWNER}.kind`, api_version: `${OWNER}.apiVersion` },
      ),
    ],
  },
};

const EACH = 'job, instance, namespace, name';
const labelled = (series: string, label: string, value: string) =>
  `label_replace(${series}, "${label}", "${value}", "", "")`;
/** For each Rollout, the first of these that it has, with no label but the one that is chosen. */
const firstOf = (label: string, choices: [series: string, value: string][]) =>
  `max by (${EACH}, ${label}) (\n  ${choices.map(([series, value]) => labelled(series, label, value)).join(`\n  or on (${EACH}) `)}\n)`;

const ANY = 'towpath_part_progress';
const strategy = firstOf('strategy', [
  ...['blueGreen', 'canary'].map((name): [string, string] => [
    `towpath_part_strategy{strategy="${name}"}`,
    name,
  ]),
  [ANY, 'none'],
]);
const router = firstOf('traffic_router', [
  ...Object.entries(ROUTER_NAMES).map(([field, name]): [string, string] => [
    `towpath_part_router{router="${field}"}`,
    name,
  ]),
  [ANY, ''],
]);
const phase = firstOf('phase', [
  [`${ANY}{invalid="True"}`, 'InvalidSpec'],
  ...Object.entries(ROLLOUT_PHASES).map(([reason, name]): [string, string] => [
    `${ANY}{reason="${reason}"}`,
    name,
  ]),
  [ANY, 'Progressing'],
]);

export const recordingRules: { record: SeriesName; expr: string }[] = [
  {
    record: 'rollout_info',
    expr: `${phase}\n* on (${EACH}) group_left (strategy) ${strategy}\n* on (${EACH}) group_left (traffic_router) ${router}`,
  },
  {
    record: 'rollout_info_replicas_desired',
    expr: `max by (${EACH}) (towpath_part_desired or on (${EACH}) ${ANY})`,
  },
  {
    record: 'rollout_info_replicas_unavailable',
    expr: 'towpath_part_replicas - rollout_info_replicas_available',
  },
  {
    record: 'analysis_run_metric_phase',
    expr: 'label_replace(towpath_part_metric_phase, "dry_run", "false", "dry_run", "")',
  },
];
