import type { CanaryStep, Rollout } from '../api/argo/rollout.ts';
import type { Routing } from './router.ts';

/** Lets a router refuse a step that it cannot honour before an update reaches it. */
export const stepsOf = ({ owner }: Routing): CanaryStep[] =>
  (owner.object as Partial<Rollout>).spec?.strategy?.canary?.steps ?? [];

/** The templates of experiment steps that take a share of traffic. */
export const weightedTemplates = (routing: Routing) =>
  stepsOf(routing)
    .flatMap(({ experiment }) => experiment?.templates ?? [])
    .filter(({ weight }) => weight !== undefined);
