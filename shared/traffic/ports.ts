import type { PodTemplate, Service } from '../api/core.ts';

export type ServicePort = NonNullable<Service['spec']['ports']>[number];

interface Container {
  restartPolicy?: string;
  ports?: { name?: string; containerPort: number; protocol?: string }[];
}

/** The number that a Service's port leads to in pods of this template. Absent if they have no such port. */
export function targetPortIn(
  template: PodTemplate | undefined,
  servicePort: ServicePort,
): number | undefined {
  const { port, targetPort, protocol = 'TCP' } = servicePort;
  if (typeof targetPort !== 'string') return targetPort || port;
  const { containers = [], initContainers = [] } = (template?.spec ?? {}) as Record<string, Container[]>;
  const sidecars = initContainers.filter(({ restartPolicy }) => restartPolicy === 'Always');
  return [...containers, ...sidecars]
    .flatMap(({ ports = [] }) => ports)
    .find((each) => each.name === targetPort && (each.protocol ?? 'TCP') === protocol)?.containerPort;
}

/** The numbers that the main containers declare. */
export const containerPorts = (template: PodTemplate | undefined): number[] =>
  ((template?.spec?.containers ?? []) as Container[]).flatMap(({ ports = [] }) =>
    ports.map(({ containerPort }) => containerPort),
  );
