export const NOTIFICATION_CONFIG_MAP = 'argo-rollouts-notification-configmap';
export const NOTIFICATION_SECRET = 'argo-rollouts-notification-secret';

export const notificationAnnotations = {
  /** Followed by `<trigger>.<service>`, or by the service alone. */
  subscribe: 'notifications.argoproj.io/subscribe.',
  /** A list in YAML. The name may have any ending. */
  subscriptions: 'notifications.argoproj.io/subscriptions',
  /** Where Argo keeps the conditions that it has told of. */
  notified: 'notified.notifications.argoproj.io',
} as const;
