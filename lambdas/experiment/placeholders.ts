import type { Argument } from '../../shared/api/argo/analysis.ts';
import type { Parsed } from '../../shared/api/parse.ts';
import { timestamp } from '../../shared/kube/object.ts';
import { childName, endOfDuration, type Trial } from './trial.ts';
import { hashOf, workloadOf } from './workload.ts';

const PLACEHOLDER = /\{\{([^{}]*)\}\}/g;

/** Before the pods are available, the values are stand-ins: good for checking, but not for a run. */
function valuesOf(trial: Trial): Map<string, string> {
  const { spec } = trial.experiment;
  const availableAt = trial.status.availableAt ?? timestamp(trial.now);
  const finishedAt = endOfDuration(spec, availableAt);
  const values = new Map([['experiment.availableAt', availableAt]]);
  if (finishedAt) values.set('experiment.finishedAt', timestamp(finishedAt));
  for (const { name } of spec.templates) {
    const { replicaSet } = workloadOf(trial, name);
    values.set(`templates.${name}.podTemplateHash`, hashOf(replicaSet) ?? 'pending');
    values.set(`templates.${name}.replicaset.name`, replicaSet?.metadata.name ?? childName(trial, name));
  }
  return values;
}

export function fillPlaceholders(trial: Trial, args: Argument[]): Parsed<Argument[]> {
  const values = valuesOf(trial);
  const lookUp = (name = '') => values.get(name.trim());
  for (const { name, value = '' } of args) {
    const unknown = [...value.matchAll(PLACEHOLDER)].find(([, inner]) => lookUp(inner) === undefined);
    if (!unknown) continue;
    const known = [...values.keys()].join(', ');
    return { ok: false, problem: `argument '${name}' uses ${unknown[0]}, which is not one of: ${known}` };
  }
  const fill = (value?: string) => value?.replace(PLACEHOLDER, (_, inner: string) => lookUp(inner) ?? '');
  return { ok: true, value: args.map((arg) => ({ ...arg, value: fill(arg.value) })) };
}
