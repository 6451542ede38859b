import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { fitName } from '../../../shared/delivery/names.ts';
import { writeId } from '../../../shared/plan/controller.ts';
import type { Update } from '../update.ts';

type Trial = 'analysisRun' | 'experiment';

const owned = ({ trials }: Update, trial: Trial) =>
  trial === 'analysisRun' ? trials.runs : trials.experiments;

/** Whether creating it has shown that somebody else's object has the name. */
export function isTaken(update: Update, trial: Trial, name: string): boolean {
  const target = { kind: argoKinds[trial], namespace: update.rollout.metadata.namespace, name };
  const isOurs = owned(update, trial).some(({ metadata }) => metadata.name === name);
  return !isOurs && update.results.refusals.get(writeId({ op: 'create', target }))?.status === 409;
}

/** Argo's name: the Rollout's, then `ending`, then the number of any attempt but the first. */
export function attemptName({ rollout }: Update, trial: Trial, ending: string, attempt = 0): string {
  const separator = trial === 'analysisRun' ? '.' : '-';
  return fitName(rollout.metadata.name, attempt === 0 ? ending : `${ending}${separator}${attempt}`);
}

export const isAttempt = (update: Update, trial: Trial, ending: string, name = ''): boolean =>
  [0, Number(name.split(/[.-]/).at(-1))].some((n) => attemptName(update, trial, ending, n) === name);

/** A name that no earlier attempt has, so that an old verdict is never mistaken for a new one. */
export function unusedName(update: Update, trial: Trial, ending: string): string {
  const used = new Set(owned(update, trial).map(({ metadata }) => metadata.name));
  for (let attempt = 0; ; attempt++) {
    const name = attemptName(update, trial, ending, attempt);
    if (!used.has(name) && !isTaken(update, trial, name)) return name;
  }
}
