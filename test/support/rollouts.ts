/** An annotation for a test with no proxy to wait for. */
export const QUICK_SETTLING = { 'towpath.dev/settle-seconds': '0.2' };

/** A canary Rollout, ready for `apply`. */
export function canaryRollout(
  name: string,
  { replicas = 4, image = 'shop:v1', steps = [] as object[], labels = {} } = {},
) {
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Rollout',
    metadata: { name, labels },
    spec: {
      replicas,
      selector: { matchLabels: { app: name } },
      template: { metadata: { labels: { app: name } }, spec: { containers: [{ name: 'app', image }] } },
      strategy: { canary: { steps } },
    },
  };
}
