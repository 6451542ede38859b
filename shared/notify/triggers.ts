import type { TransitionName } from '../delivery/transition-event.ts';
import type { Bulletin, ReleaseFacts } from './bulletin.ts';
import type { Subscription } from './subscriptions.ts';

/** A release that is moving, with no timer set, is stuck once nothing has changed for this long. */
export const STUCK_MS = 30 * 60_000;

/** Our own triggers that go by how a release stands. `stillMs` is how long it has stood so. */
export const STATE_TRIGGERS = new Map<string, (facts: ReleaseFacts, stillMs: number) => boolean>([
  [
    'on-release-stuck',
    ({ fault, state, hold }, stillMs) =>
      fault === 'stuck' || (state === 'moving' && !hold && stillMs >= STUCK_MS),
  ],
  ['on-release-invalid', ({ fault }) => fault === 'invalid'],
  ['on-release-held', ({ hold, state }) => state === 'held' && !!hold && hold.kind !== 'AwaitingApproval'],
  ['on-release-waiting-for-approval', ({ hold }) => hold?.kind === 'AwaitingApproval'],
]);

const TRANSITIONS: TransitionName[] = ['started', 'paused', 'promoted', 'aborted', 'analysis-failed'];

export const transitionOf = (trigger: string): TransitionName | undefined =>
  TRANSITIONS.find((what) => trigger === `on-release-${what}`);

/** Those that need no definition. Any other Event's trigger fires too, if somebody subscribes to it. */
export const BUILT_IN_TRIGGERS = [
  ...['updated', 'step-completed', 'paused', 'aborted', 'completed'].map((what) => `on-rollout-${what}`),
  ...['running', 'failed', 'error'].map((phase) => `on-analysis-run-${phase}`),
  'on-scaling-replica-set',
  ...TRANSITIONS.map((what) => `on-release-${what}`),
  ...STATE_TRIGGERS.keys(),
];

/** The reason `RolloutPaused` sets off `on-rollout-paused`, and a transition `on-release-paused`. */
export function triggersOf({ event, transition }: Pick<Bulletin, 'event' | 'transition'>): string[] {
  const words = event?.reason.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])/g, '-').toLowerCase();
  return [...(words ? [`on-${words}`] : []), ...(transition ? [`on-release-${transition}`] : [])];
}

/** Whether it must be looked at whenever the release is. */
export function goesByState({ setup, trigger }: Subscription): boolean {
  const conditions = setup.triggers.get(trigger);
  return (
    STATE_TRIGGERS.has(trigger) ||
    (!!conditions && (!conditions.ok || conditions.value.some(({ when }) => when)))
  );
}
