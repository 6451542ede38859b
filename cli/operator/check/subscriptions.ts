import { isReleaser } from '../../../shared/catalog/delivery.ts';
import { catalogEntry } from '../../../shared/catalog/index.ts';
import { notificationAnnotations } from '../../../shared/api/argo/notifications.ts';
import { hasStatus } from '../../../shared/kube/errors.ts';
import { titleOfSetup } from '../../../shared/notify/setup.ts';
import { titleOfSubscription } from '../../../shared/notify/subscriptions.ts';
import { BUILT_IN_TRIGGERS } from '../../../shared/notify/triggers.ts';
import { reviewAddress } from '../../apis/addresses.ts';
import type { Finding, Surroundings, Target } from '../../apis/api.ts';
import { type Preview, previewMessages } from '../subscribers.ts';

/** A fault here stops no release, so it is a warning at worst. */
export async function reviewSubscriptions(
  { subject, object }: Target,
  surroundings: Surroundings,
  now: Date,
): Promise<Finding[]> {
  if (!isReleaser(catalogEntry(subject.controller))) return [];
  const { kind } = subject;
  const { reads, settings } = surroundings;
  const { subscribe, subscriptions } = notificationAnnotations;
  const isAnnotated = Object.keys(object.metadata.annotations ?? {}).some(
    (key) => key.startsWith(subscribe) || key.startsWith(subscriptions),
  );
  const standing = { kind, object, summary: { state: 'moving' as const, phase: '', next: [] }, versions: [] };
  const found = await previewMessages(standing, reads, settings, now).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
  });
  if (!found)
    return isAnnotated
      ? [{ level: 'unchecked', message: 'You may not read the notification ConfigMap' }]
      : [];
  if (found.previews.length > 0 && !settings.notifierQueue)
    return [
      {
        level: 'warning',
        message: 'It has subscribers, but the installation has no notifier',
        fix: 'Deploy with notifications on',
      },
    ];

  const findings = await Promise.all(found.previews.map((each) => reviewPreview(each, surroundings)));
  return [
    ...found.problems.map((problem): Finding => ({ level: 'warning', message: `Notifications: ${problem}` })),
    ...new Map(findings.map((finding) => [finding.message, finding])).values(),
  ];
}

async function reviewPreview(
  { subscription, letter, problem }: Preview,
  surroundings: Surroundings,
): Promise<Finding> {
  const { setup, trigger } = subscription;
  const what = titleOfSubscription(subscription);
  if (surroundings.isOffline && setup.services.size === 0)
    return {
      level: 'unchecked',
      message: `${what} needs ${titleOfSetup(setup)}`,
      fix: 'Add its file, or check the cluster',
    };
  if (!letter) return { level: 'warning', message: `${what} could not be sent: ${problem}` };
  if (!setup.triggers.has(trigger) && !BUILT_IN_TRIGGERS.includes(trigger))
    return {
      level: 'warning',
      message: `${what}: no such trigger is defined or built in, so only an Event with that reason would set it off`,
    };
  // An address that is in the Secret cannot be judged.
  const route = /^[^/]*(\/\/[^/]*)?\$/.test(letter.address)
    ? undefined
    : await reviewAddress(letter.address, false, surroundings);
  if (route && route.level !== 'ok')
    return { ...route, level: 'warning', message: `${what}: ${route.message}` };
  return { level: 'ok', message: `Notifies: ${what}` };
}
