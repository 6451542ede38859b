import { dataScenarios } from './data.ts';
import { podScenarios } from './pods.ts';
import { upgradeScenarios } from './upgrades.ts';

export { BRISK } from './upgrades.ts';

/** Each can run in the simulation, or on a real control plane with the stand-in or with Numaflow itself. */
export const scenarios = { ...upgradeScenarios, ...dataScenarios, ...podScenarios };

/** What `npm test` runs on the real control plane. It simulates them all. */
const CORE = [
  'pause-and-drain takes a new version, memory limit and volume',
  'a bad service and pipeline fail, and corrected ones succeed',
  'a bad pipeline fails a good service, and labels promote both',
  'edits to children are undone, a user pauses and resumes, and a deleted service outlives its pipelines',
  'a trial whose native sidecar crashes fails, and a one-pod vertex with scaling disabled gets its pod back',
];

export const coreScenarios = CORE.map((title) => [title, scenarios[title]!] as const);
export const otherScenarios = Object.entries(scenarios).filter(([title]) => !CORE.includes(title));
