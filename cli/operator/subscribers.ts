import type { ReleaseStanding } from '../../shared/delivery/standing.ts';
import type { Reads } from '../../shared/kube/api.ts';
import { factsIn } from '../../shared/notify/bulletin.ts';
import { evaluateOn } from '../../shared/notify/expression.ts';
import { conditionsOf } from '../../shared/notify/firing.ts';
import { writeLetter } from '../../shared/notify/letter.ts';
import { Undeliverable } from '../../shared/notify/services/service.ts';
import { readSetups } from '../../shared/notify/setup.ts';
import { type Subscription, subscriptionsOf } from '../../shared/notify/subscriptions.ts';
import { transitionOf } from '../../shared/notify/triggers.ts';
import { analysisRunsFor, type Story, variablesOf } from '../../shared/notify/variables.ts';
import type { Settings } from '../../shared/plan/settings.ts';

/** One message that a trigger has for a subscriber. */
export interface Preview {
  subscription: Subscription;
  /** Its `when`, and whether that holds now. */
  condition?: { when: string; holds: boolean };
  letter?: Omit<ReturnType<typeof writeLetter>, 'deliver'>;
  problem?: string;
}

/** Writes every subscriber's messages from the release as it stands. It reads no Secret, and sends nothing. */
export async function previewMessages(
  standing: ReleaseStanding,
  reads: Reads,
  settings: Settings,
  now: Date,
) {
  const { object } = standing;
  const setups = await readSetups(reads, settings, object.metadata.namespace ?? '');
  const { subscriptions, problems } = subscriptionsOf(object.metadata, setups);
  const base: Story = { id: 'dry-run', at: now.getTime(), release: factsIn(standing), object };
  const analysisRuns = subscriptions.length > 0 ? await analysisRunsFor(base, setups, reads) : undefined;

  const previews = subscriptions.flatMap((subscription): Preview[] => {
    const conditions = conditionsOf(subscription);
    if (typeof conditions === 'string') return [{ subscription, problem: conditions }];
    const story = { ...base, analysisRuns, transition: transitionOf(subscription.trigger) };
    return conditions.map(({ when, send: templates }) => {
      const holds = when && evaluateOn(when, { ...variablesOf(story), secrets: {} }, now) === true;
      const condition = when ? { when, holds: !!holds } : undefined;
      try {
        return {
          subscription,
          condition,
          letter: writeLetter({ subscription, templates }, story, { id: story.id, secrets: {}, now }),
        };
      } catch (error) {
        if (error instanceof Undeliverable) return { subscription, condition, problem: error.message };
        throw error;
      }
    });
  });
  return { previews, problems };
}
