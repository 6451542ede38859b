import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { managedServices } from '../../shared/api/argo/rollout-references.ts';
import { type Rollout, rolloutSchema, type TrafficRouting } from '../../shared/api/argo/rollout.ts';
import { stringMap } from '../../shared/api/fields.ts';
import { unsupported } from '../../shared/traffic/routers.ts';
import { settlingAnnotations } from '../../shared/traffic/settling.ts';
import type { Terms } from './snapshot.ts';
import { blueGreenProblems, canaryProblems } from './validation/strategy.ts';

const termsSchema = z.object({
  strategy: rolloutSchema.shape.spec.shape.strategy.unwrap(),
  annotations: stringMap.optional(),
});

const SMI_VERSION = 'towpath.dev/smi-version';
const ANNOTATIONS = [SMI_VERSION, settlingAnnotations.seconds];

/** An object's annotations may have 256 KiB in all. Past this, the steps are left out: a retreat needs none. */
const MAX_LENGTH = 64 * 1024;

export function termsOf({ metadata, spec: { strategy = {} } }: Rollout): Terms {
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => ANNOTATIONS.includes(key));
  const isTooLong = strategy.canary && JSON.stringify(strategy).length > MAX_LENGTH;
  return {
    strategy: isTooLong ? { canary: { ...strategy.canary, steps: undefined } } : strategy,
    ...(annotations.length > 0 && { annotations: Object.fromEntries(annotations) }),
  };
}

/** Absent if the text is, or if it makes no sense. Mostly it holds the terms that `rollout` has, and is not parsed. */
export function parseTerms(text: string | undefined, rollout: Rollout): Terms | undefined {
  const own = termsOf(rollout);
  try {
    if (text === JSON.stringify(own)) return own;
    return termsSchema.refine(isWorkable).parse(JSON.parse(text ?? ''));
  } catch {
    return undefined;
  }
}

/** Whether a strategy makes sense by itself, whatever objects exist. */
export function isWorkable({ strategy: { canary, blueGreen } }: Terms): boolean {
  const [problem] = blueGreen
    ? blueGreenProblems(blueGreen, { revisionHistoryLimit: Infinity })
    : canaryProblems(canary ?? {}, {});
  return Boolean(canary) !== Boolean(blueGreen) && !problem && !unsupported(canary?.trafficRouting ?? {});
}

/** The Rollout as it would be with these terms. */
export function under(rollout: Rollout, { strategy, annotations }: Terms): Rollout {
  const others = Object.entries(rollout.metadata.annotations ?? {}).filter(
    ([key]) => !ANNOTATIONS.includes(key),
  );
  return {
    ...rollout,
    metadata: { ...rollout.metadata, annotations: { ...Object.fromEntries(others), ...annotations } },
    spec: { ...rollout.spec, strategy },
  };
}

const routingIn = ({ spec }: Rollout) => spec.strategy?.canary?.trafficRouting;

/** Settings that every write brings up to date, and that say nothing of which objects are written. */
const COSMETIC = ['stickinessConfig', 'additionalIngressAnnotations', 'canaryIngressAnnotations'];

function routersOf(rollout: Rollout): Record<string, unknown> {
  const { managedRoutes: _, maxTrafficWeight: __, ...routers } = routingIn(rollout) ?? {};
  const version = routers.smi && rollout.metadata.annotations?.[SMI_VERSION];
  const essential = (settings: object) => Object.entries(settings).filter(([key]) => !COSMETIC.includes(key));
  return Object.fromEntries(
    Object.entries(routers).map(([name, settings]) => [
      name,
      [essential(settings), name === 'smi' && version],
    ]),
  );
}

/** The part of one Rollout's `trafficRouting` that the other does not have, or has with other settings. */
export function droppedRouters(from: Rollout, to: Rollout): TrafficRouting {
  const [before, after] = [routersOf(from), routersOf(to)];
  const isKept = (name: string) => name in before && isDeepStrictEqual(before[name], after[name]);
  return Object.fromEntries(Object.entries(routingIn(from) ?? {}).filter(([name]) => !isKept(name)));
}

export const droppedServices = (from: Rollout, to: Rollout): string[] =>
  managedServices(from)
    .map(({ name }) => name)
    .filter((name) => managedServices(to).every((kept) => kept.name !== name));

/** Whether routes or selectors that we have written must be taken down before the other Rollout's can be used. */
export function needsRewiring(from: Rollout, to: Rollout): boolean {
  const [before, after] = [routingIn(from), routingIn(to)];
  if (!before) return droppedServices(from, to).length > 0;
  const wiring = (rollout: Rollout) => [
    managedServices(rollout),
    routersOf(rollout),
    routingIn(rollout)?.maxTrafficWeight ?? 100,
  ];
  const isKept = ({ name }: { name: string }) => after?.managedRoutes?.some((route) => route.name === name);
  return !isDeepStrictEqual(wiring(from), wiring(to)) || !(before.managedRoutes ?? []).every(isKept);
}
