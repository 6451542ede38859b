import { analysis } from './analysis.ts';
import { batch } from './batch.ts';
import type { ControllerEntry } from './entry.ts';
import { experiment } from './experiment.ts';
import { isbservice } from './isbservice.ts';
import { release } from './release.ts';
import { rollout } from './rollout.ts';
import { service } from './service.ts';

/** Every controller. A new one is an entry here and a folder under `lambdas`. */
export const catalog: readonly ControllerEntry[] = [
  rollout,
  experiment,
  analysis,
  service,
  release,
  batch,
  isbservice,
];

export function catalogEntry(name: string): ControllerEntry {
  const entry = catalog.find((each) => each.name === name);
  if (!entry) throw new Error(`The catalog has no controller named ${name}`);
  return entry;
}
