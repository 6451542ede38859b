import type { ControllerEntry } from './entry.ts';

/** The entries as they are when exactly these controllers are enabled. */
export const together = (entries: readonly ControllerEntry[]): ControllerEntry[] =>
  entries.map(({ alongside, ...entry }) =>
    alongside && entries.some(({ name }) => name === alongside.controller)
      ? {
          ...entry,
          watches: [...entry.watches, ...alongside.watches],
          access: [...entry.access, ...alongside.access],
        }
      : entry,
  );

/** Every watch that a controller may have, whatever else is enabled. */
export const possibleWatches = ({ watches, alongside }: ControllerEntry) => [
  ...watches,
  ...(alongside?.watches ?? []),
];
