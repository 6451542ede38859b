import { z } from 'zod';
import type { Parsed } from '../api/parse.ts';
import type { NewMeta } from '../kube/object.ts';
import { earliest, secondsAfter } from '../plan/time.ts';

// Proxies follow the API server some seconds behind, and few say when they have caught up. So a planner notes when
// it first saw each fact that a proxy must learn, and relies on the fact once it has held for the settle time.
// A fact is seen after it has become true, so a crash, a takeover or a lost note can only make the wait longer.

/** Stored in clusters: never rename one. */
export const settlingAnnotations = {
  /** The user's choice of settle time. */
  seconds: 'towpath.dev/settle-seconds',
  /** The `Sightings`, as JSON. */
  sightings: 'towpath.dev/seen-since',
} as const;

/** For a Service by itself: kube-proxy syncs within 1 s, and the EndpointSlice controller comes before it. */
export const SERVICE_SETTLE_SECONDS = 5;
export const MAX_SETTLE_SECONDS = 3600;

/** The settle time that an object's annotation asks for, if it asks for one. */
export function chosenSettleSeconds({ annotations }: NewMeta): Parsed<number | undefined> {
  const text = annotations?.[settlingAnnotations.seconds];
  if (text === undefined) return { ok: true, value: undefined };
  if (/^\s*\d+(\.\d+)?\s*$/.test(text) && Number(text) <= MAX_SETTLE_SECONDS)
    return { ok: true, value: Number(text) };
  const field = `metadata.annotations[${settlingAnnotations.seconds}]`;
  const wanted = `a number of seconds from 0 to ${MAX_SETTLE_SECONDS}`;
  return { ok: false, problem: `${field}: must be ${wanted}, but is ${JSON.stringify(text)}` };
}

/** What is true now, by name: how many pods a Service has, or 1 for a fact that simply holds. */
export type Facts = Record<string, number>;

const sightingsSchema = z.record(z.string(), z.array(z.tuple([z.number(), z.iso.datetime()])));

/** For each fact, the counts that it has not been below since each time. Both rise along the list. */
export type Sightings = z.infer<typeof sightingsSchema>;

export interface Settling {
  sightings: Sightings;
  seconds: number;
  now: Date;
}

/** A note that is absent or cannot be read has seen nothing. */
export function sightingsOn({ annotations }: NewMeta): Sightings {
  try {
    return sightingsSchema.parse(JSON.parse(annotations?.[settlingAnnotations.sightings] ?? '{}'));
  } catch {
    return {};
  }
}

const entriesOf = ({ sightings }: Settling, name: string) =>
  (Object.hasOwn(sightings, name) && sightings[name]) || [];

const isRipe = ({ seconds, now }: Settling, since: string) => secondsAfter(since, seconds) <= now;

/** How much of a fact's present `count` the proxies have had time to learn. */
export function settledCount(settling: Settling, name: string, count = 1): number {
  if (settling.seconds === 0) return count;
  const ripe = entriesOf(settling, name).filter(([, since]) => isRipe(settling, since));
  return Math.min(count, ripe.at(-1)?.[0] ?? 0);
}

/** The sightings to store. They change only when a fact does, so time alone causes no write. */
export function withFacts(settling: Settling, facts: Facts): Sightings {
  const now = settling.now.toISOString();
  const noted = Object.entries(settling.seconds === 0 ? {} : facts).filter(([, count]) => count > 0);
  return Object.fromEntries(
    noted.map(([name, count]) => {
      // A time in the future means that a clock has stepped back.
      const entries = entriesOf(settling, name).map(([had, since]): [number, string] => [
        had,
        since > now ? now : since,
      ]);
      if (entries.at(-1)?.[0] === count) return [name, entries];
      const lower = entries.filter(([had]) => had < count);
      const lastRipe = lower.findLastIndex(([, since]) => isRipe(settling, since));
      const since = entries[lower.length]?.[1] ?? now;
      return [name, [...lower.slice(Math.max(lastRipe, 0)), [count, since]]];
    }),
  );
}

/** The annotations that store them, to merge into an object. */
export const sightingsNote = (sightings: Sightings): Record<string, string | null> => ({
  [settlingAnnotations.sightings]: Object.keys(sightings).length > 0 ? JSON.stringify(sightings) : null,
});

/** When the next of these sightings will have held for the settle time. Absent once all have. */
export const nextToSettle = (settling: Settling): Date | undefined =>
  earliest(
    ...Object.values(settling.sightings)
      .flat()
      .filter(([, since]) => !isRipe(settling, since))
      .map(([, since]) => secondsAfter(since, settling.seconds)),
  );
