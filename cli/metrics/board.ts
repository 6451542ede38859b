import { FAILED, MOVING, WAITING } from './alerts.ts';

const datasource = { type: 'prometheus', uid: '${datasource}' };
const CHOSEN = 'namespace=~"$namespace", name=~"$name"';
const chosen = (expr: string) =>
  `(${expr}) and on (namespace, name) (towpath_release_info{${CHOSEN}} or rollout_info{${CHOSEN}})`;

type Place = [x: number, y: number, w: number, h: number];

const panel = (type: string, title: string, [x, y, w, h]: Place, targets: object[], more: object = {}) => ({
  type,
  title,
  datasource,
  gridPos: { x, y, w, h },
  targets: targets.map((target, index) => ({
    refId: String.fromCharCode(65 + index),
    datasource,
    ...target,
  })),
  ...more,
});

const count = (title: string, column: number, expr: string, color: string) =>
  panel(
    'stat',
    title,
    [8 * column, 0, 8, 4],
    [{ expr: `count(max by (namespace, name, kind) (${chosen(expr)})) or vector(0)`, instant: true }],
    {
      fieldConfig: {
        defaults: {
          thresholds: {
            mode: 'absolute',
            steps: [
              { color: 'text', value: null },
              { color, value: 1 },
            ],
          },
        },
      },
    },
  );

const table = (title: string, place: Place, expr: string) =>
  panel('table', title, place, [{ expr, instant: true, format: 'table' }], {
    transformations: [{ id: 'organize', options: { excludeByName: { Time: true, Value: true } } }],
  });

const variable = (name: string, query: string) => ({
  type: 'query',
  name,
  datasource,
  query,
  refresh: 2,
  multi: true,
  includeAll: true,
  allValue: '.*',
  current: { text: 'All', value: '$__all' },
});

const panels = [
  count('Failed', 0, FAILED, 'red'),
  count('Waiting', 1, WAITING, 'orange'),
  count('Under way', 2, MOVING, 'blue'),
  table(
    'Releases',
    [0, 4, 24, 9],
    `max by (namespace, name, kind, version, transition, state, hold) (towpath_release_info{${CHOSEN}})`,
  ),
  panel(
    'timeseries',
    'Pods of Rollouts',
    [0, 13, 12, 9],
    ['desired', 'available', 'updated', 'unavailable'].map((which) => ({
      expr: `sum(rollout_info_replicas_${which}{${CHOSEN}})`,
      legendFormat: which,
    })),
  ),
  panel(
    'timeseries',
    'Rollouts by phase',
    [12, 13, 12, 9],
    [{ expr: `sum by (phase) (rollout_info{${CHOSEN}})`, legendFormat: '{{phase}}' }],
  ),
  table(
    'Metrics that have not passed',
    [0, 22, 24, 8],
    'max by (namespace, name, metric, phase) (analysis_run_metric_phase{namespace=~"$namespace", phase!="Successful"} == 1)',
  ),
];

/** For Grafana's import. */
export const board = {
  uid: 'towpath-releases',
  title: 'Towpath releases',
  schemaVersion: 39,
  refresh: '30s',
  time: { from: 'now-6h', to: 'now' },
  templating: {
    list: [
      { type: 'datasource', name: 'datasource', query: 'prometheus' },
      variable('namespace', 'label_values({__name__=~"towpath_release_info|rollout_info"}, namespace)'),
      variable(
        'name',
        'label_values({__name__=~"towpath_release_info|rollout_info", namespace=~"$namespace"}, name)',
      ),
    ],
  },
  panels: panels.map((each, index) => ({ id: index + 1, ...each })),
};
