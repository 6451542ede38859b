import type { ControllerEntry } from '../catalog/entry.ts';
import { catalog } from '../catalog/index.ts';

/** The catalog's entries with these names, or with none given, those that are on by default. */
export function chooseControllers(names?: readonly string[]): ControllerEntry[] {
  if (!names) return catalog.filter(({ onByDefault }) => onByDefault);
  const known = catalog.map(({ name }) => name);
  const choices = `choose from ${known.join(', ')}`;
  if (names.length === 0) throw new Error(`no controller is named: ${choices}`);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`unknown controller ${JSON.stringify(unknown)}: ${choices}`);
  return catalog.filter(({ name }) => names.includes(name));
}
