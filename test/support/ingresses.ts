/** A path whose backend is an ALB action, unless a port is given. */
export const aPath = (name: string, { path = '/', pathType = 'Prefix', port = 0 } = {}) => ({
  path,
  pathType,
  backend: { service: { name, port: port ? { number: port } : { name: 'use-annotation' } } },
});

export const aRule = (...paths: object[]) => ({ host: 'shop.example', http: { paths } });

export const CLAIMS = 'rollouts.argoproj.io/managed-alb-annotations';
export const OLD_CLAIMS = 'rollouts.argoproj.io/managed-alb-actions';

export const action = (name: string) => `alb.ingress.kubernetes.io/actions.${name}`;
export const conditions = (name: string) => `alb.ingress.kubernetes.io/conditions.${name}`;

/** An action as Argo writes it. */
export const forward = (weights: Record<string, number>, more: object = {}) =>
  JSON.stringify({
    Type: 'forward',
    ForwardConfig: {
      TargetGroups: Object.entries(weights).map(([ServiceName, Weight]) => ({
        ServiceName,
        ServicePort: '80',
        Weight,
      })),
      ...more,
    },
  });
