import { stringify } from 'yaml';
import { alertRules } from './alerts.ts';
import { board } from './board.ts';
import { kubeStateConfig, recordingRules } from './kube-state.ts';

const yaml = (value: object) =>
  stringify(value, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 });
const ruleFile = (name: string, rules: object[]) => yaml({ groups: [{ name, rules }] });

/** What `towpath metrics` prints. */
export const monitoringFiles = {
  'kube-state-metrics': () => yaml(kubeStateConfig),
  'recording-rules': () => ruleFile('towpath-series', recordingRules),
  alerts: () => ruleFile('towpath-alerts', alertRules),
  grafana: () => `${JSON.stringify(board, undefined, 2)}\n`,
};
