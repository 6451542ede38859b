import type { Rollout } from '../api/argo/rollout.ts';
import type { KubeObject } from '../kube/object.ts';
import type { Routing, Split } from './router.ts';

// In a user's own object, an experiment's backend looks like any other. The write that adds one also records
// its name, so that it can be removed later without touching the rest.

/** Stored in clusters: never rename it. */
const ANNOTATION = 'towpath.dev/experiment-services';

/**
 * On an Experiment, the templates that its Rollout will give weight, as JSON. Its clock and its analyses start when
 * they have it. Stored in clusters: never rename it.
 */
export const WEIGHTED_TEMPLATES = 'towpath.dev/weighted-templates';

const recordedOn = ({ metadata }: KubeObject): string[] =>
  metadata.annotations?.[ANNOTATION]?.split(',') ?? [];

/** The Services in `object` that may be experiments'. Those that Argo added are named only in status. */
export function experimentServices(object: KubeObject, { owner }: Routing, split?: Split): string[] {
  const inStatus = (owner.object as Partial<Rollout>).status?.canary?.weights?.additional ?? [];
  return [
    ...recordedOn(object),
    ...inStatus.flatMap(({ serviceName }) => serviceName ?? []),
    ...(split?.experiments.map(({ service }) => service) ?? []),
  ];
}

/**
 * The annotations to merge into `object`. `present` is every backend name that it will hold, since another
 * Rollout may be running an experiment on another of its routes.
 */
export function experimentRecord(object: KubeObject, split: Split, present: (string | undefined)[]) {
  const names = new Set([...recordedOn(object), ...split.experiments.map(({ service }) => service)]);
  const record = [...names].filter((name) => present.includes(name)).join(',');
  return record || recordedOn(object).length > 0 ? { [ANNOTATION]: record || null } : undefined;
}
