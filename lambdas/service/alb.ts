import { kinds } from '../../shared/kube/kinds.ts';
import type { Plan } from '../../shared/plan/controller.ts';
import { eventAbout, patch } from '../../shared/plan/writes.ts';
import {
  actionOf,
  forwardAction,
  headerRoutesIn,
  nameIn,
  readForward,
  withoutActions,
} from '../../shared/traffic/routers/alb-actions.ts';
import { changeClaims } from '../../shared/traffic/routers/alb-claims.ts';
import { type Ingress, pathsOf } from '../../shared/traffic/routers/ingress.ts';

interface Unclaiming {
  rollout: string;
  /** The annotations to give up. */
  keys: string[];
  /** The Services that have a ready endpoint. */
  serving: string[];
}

/** Removes header routes, and leaves each weighted action forwarding to its stable Service alone. */
export function releaseActions(ingress: Ingress, { rollout, keys, serving }: Unclaiming): Plan {
  const { metadata, spec } = ingress;
  const routes = headerRoutesIn(keys);
  const isServing = ({ service = '' }) => serving.includes(service);
  const changes = new Map<string, string | null>();

  for (const key of keys) {
    const name = nameIn(key);
    if (routes.includes(name)) {
      changes.set(key, null);
      continue;
    }
    const { targets, stickySeconds } = readForward(metadata.annotations?.[key]);
    // An action that is named after a root Service lists the stable one last.
    const stable = targets.find(({ service }) => service === name) ?? targets.at(-1);
    if (!stable?.service) continue;
    const isUsed = pathsOf(ingress).some((path) => actionOf(path) === name);
    if (isUsed && !isServing(stable) && targets.some((target) => target.weight > 0 && isServing(target))) {
      return { writes: [], waitingFor: `Service ${stable.service} to have a ready pod` };
    }
    changes.set(key, forwardAction({ targets: [{ ...stable, weight: 100 }], stickySeconds }));
  }

  const annotations = { ...Object.fromEntries(changes), ...changeClaims(metadata, rollout, { drop: keys }) };
  const rules = spec.rules && withoutActions(spec.rules, routes);
  const message = `Rollout ${rollout} no longer manages ${[...new Set(keys.map(nameIn))].join(', ')}`;
  const why = {
    reason: `release the actions of Ingress ${metadata.name}`,
    events: [eventAbout(kinds.ingress, ingress, { reason: 'Released', message })],
  };
  return { writes: patch(kinds.ingress, ingress, { metadata: { annotations }, spec: { rules } }, why) };
}
