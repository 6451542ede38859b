import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { fitName } from '../../../shared/delivery/names.ts';
import { writeId } from '../../../shared/runtime/controller.ts';
import type { Release } from '../release.ts';

type Trial = 'analysisRun' | 'experiment';

const owned = ({ trials }: Release, trial: Trial) =>
  trial === 'analysisRun' ? trials.runs : trials.experiments;

/** Whether creating it has shown that somebody else's object has the name. */
export function isTaken(release: Release, trial: Trial, name: string): boolean {
  const target = { kind: argoKinds[trial], namespace: release.rollout.metadata.namespace, name };
  const isOurs = owned(release, trial).some(({ metadata }) => metadata.name === name);
  return !isOurs && release.results.refusals.get(writeId({ op: 'create', target }))?.status === 409;
}

/** Argo's name: the Rollout's, then `ending`, then the number of any attempt but the first. */
export function attemptName({ rollout }: Release, trial: Trial, ending: string, attempt = 0): string {
  const separator = trial === 'analysisRun' ? '.' : '-';
  return fitName(rollout.metadata.name, attempt === 0 ? ending : `${ending}${separator}${attempt}`);
}

export const isAttempt = (release: Release, trial: Trial, ending: string, name = ''): boolean =>
  [0, Number(name.split(/[.-]/).at(-1))].some((n) => attemptName(release, trial, ending, n) === name);

/** A name that no earlier attempt has, so that an old verdict is never mistaken for a new one. */
export function unusedName(release: Release, trial: Trial, ending: string): string {
  const used = new Set(owned(release, trial).map(({ metadata }) => metadata.name));
  for (let attempt = 0; ; attempt++) {
    const name = attemptName(release, trial, ending, attempt);
    if (!used.has(name) && !isTaken(release, trial, name)) return name;
  }
}
