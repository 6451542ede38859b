import type {
  ExperimentAnalysis,
  ExperimentSpec,
  ExperimentTemplate,
} from '../../shared/api/argo/experiment.ts';
import { parseDuration } from '../../shared/api/duration.ts';
import { between, notNegative, type Problems, under } from '../../shared/api/problems.ts';
import { deadlineSeconds } from './trial.ts';

/** Of templates, and of analyses. Each costs reads on every pass. */
export const MAX_ENTRIES = 20;

/** The first problem. What only the API server can judge, such as a pod spec, fails its template later. */
export function validate(spec: ExperimentSpec): string | undefined {
  const [first] = under('spec', problems(spec));
  return first;
}

function* problems(spec: ExperimentSpec): Problems {
  const { templates, analyses = [], duration, progressDeadlineSeconds } = spec;
  if (templates.length === 0) yield 'templates: must not be empty';
  if (duration && (parseDuration(duration) ?? -1) < 0) {
    yield `duration: must be a length of time such as 30s or 1h30m, but is ${JSON.stringify(duration)}`;
  }
  yield* notNegative({ progressDeadlineSeconds });
  yield* named('templates', templates, (template) => templateProblems(template, deadlineSeconds(spec)));
  yield* named('analyses', analyses, analysisProblems);
}

function* named<T extends { name: string }>(
  field: string,
  entries: T[],
  check: (entry: T) => Problems,
): Problems {
  if (entries.length > MAX_ENTRIES) {
    yield `${field}: has ${entries.length} entries, over the limit of ${MAX_ENTRIES}`;
  }
  for (const [index, entry] of entries.entries()) {
    const path = `${field}[${index}]`;
    if (!entry.name) yield `${path}.name: must not be empty`;
    if (entries.findIndex(({ name }) => name === entry.name) < index) {
      yield `${path}.name: ${JSON.stringify(entry.name)} is used twice`;
    }
    yield* under(path, check(entry));
  }
}

function* templateProblems(template: ExperimentTemplate, deadline: number): Problems {
  const { replicas, minReadySeconds, selector } = template;
  yield* notNegative({ replicas });
  for (const problem of between('minReadySeconds', minReadySeconds, 0, deadline)) {
    yield `${problem}. It cannot exceed progressDeadlineSeconds`;
  }
  if (Object.keys(selector).length === 0) yield 'selector: must not be empty, which would select every pod';
}

function* analysisProblems({ templateName }: ExperimentAnalysis): Problems {
  if (!templateName) yield 'templateName: must not be empty';
}

/** What Argo accepts and does nothing with. */
export function* oddities({ analyses = [] }: ExperimentSpec): Problems {
  for (const [index, { args = [] }] of analyses.entries()) {
    for (const [place, { valueFrom }] of args.entries()) {
      if (!valueFrom?.fieldRef) continue;
      yield `spec.analyses[${index}].args[${place}].valueFrom.fieldRef: only a Rollout can resolve this, so it has no effect`;
    }
  }
}
