import type { ControllerEntry } from './entry.ts';

/** The entries as they are when exactly these controllers are enabled. */
export const together = (entries: readonly ControllerEntry[]): ControllerEntry[] =>
  entries.map(({ alongside = [], ...entry }) => {
    const added = [alongside]
      .flat()
      .filter(({ controller }) => entries.some(({ name }) => name === controller));
    return {
      ...entry,
      watches: [entry, ...added].flatMap(({ watches }) => watches),
      access: [entry, ...added].flatMap(({ access }) => access),
    };
  });

/** Every watch that a controller may have, whatever else is enabled. */
export const possibleWatches = ({ watches, alongside = [] }: ControllerEntry) => [
  ...watches,
  ...[alongside].flat().flatMap((added) => added.watches),
];
