const EACH = 'namespace, name, kind';
const WHICH = '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}';
const ADVICE = 'Run: towpath explain {{ $labels.name }} -n {{ $labels.namespace }}';

/** A Rollout that was refused from the start has no history, so Argo's series is asked too. */
export const FAILED =
  'towpath_release_info{state="failed"} or ' +
  'label_replace(rollout_info{phase=~"Abort|Timeout|Error|InvalidSpec"}, "kind", "Rollout", "", "")';
export const MOVING =
  'towpath_release_info{state="", hold="", transition=~"started|advanced|held|approved|overridden"}';
export const WAITING = 'towpath_release_info{state="held"} or towpath_release_info{state="", hold!=""}';

const alert = (name: string, expr: string, wait: string, summary: string) => ({
  alert: name,
  expr: `max by (${EACH}) (${expr})`,
  for: wait,
  labels: { severity: 'warning' },
  annotations: { summary: `${WHICH} ${summary}`, description: ADVICE },
});

export const alertRules = [
  alert('ReleaseDegraded', FAILED, '5m', 'has failed, or cannot get on'),
  alert(
    'ReleaseStuck',
    `${MOVING} and on (${EACH}) time() - towpath_release_transition_timestamp_seconds > 3600`,
    '5m',
    'is under way, and has had no transition for an hour',
  ),
  alert('ReleaseWaitingTooLong', WAITING, '4h', 'has waited 4 hours for a person or a policy'),
];
