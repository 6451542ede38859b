import { evaluate, ExprError, Gaps, kindOf, type Value } from './expr/index.ts';

export interface Conditions {
  readonly successCondition?: string | undefined;
  readonly failureCondition?: string | undefined;
}

export interface Verdict {
  readonly phase: 'Successful' | 'Failed' | 'Inconclusive' | 'Error';
  readonly message?: string;
}

/** What a provider made of a reply. */
export interface Evidence {
  /** What the conditions see as `result`. */
  result: Value;
  /** Its data, if not all of it is data. */
  points?: Value;
  /** The series or matches that Argo leaves out. Each is judged as `result` in turn. */
  others?: Value[];
  /** Argo gave one number here before 1.10, so conditions that cannot take the list are put to each of its items. */
  wasScalar?: boolean;
  /** How the server said that data is missing from the reply. */
  partial?: string;
}

const worstOf = (verdicts: Verdict[]): Verdict =>
  (['Failed', 'Error', 'Inconclusive'] as const).flatMap(
    (phase) => verdicts.find((verdict) => verdict.phase === phase) ?? [],
  )[0] ?? { phase: 'Successful' };

/** The verdict on one measurement. All of the reply must pass, and part of one can fail but cannot pass. */
export function judgeEvidence(conditions: Conditions, evidence: Evidence, now: Date): Verdict {
  const { result, points, others = [], wasScalar, partial } = evidence;
  const verdicts = [result, ...others].map((each) => {
    const whole = judge(conditions, each, now, points);
    if (whole.phase !== 'Error' || !wasScalar || !Array.isArray(each)) return whole;
    return worstOf(each.map((item: Value) => judge(conditions, item, now)));
  });
  if (partial) verdicts.push({ phase: 'Inconclusive', message: `Partial data: ${partial}` });
  return worstOf(verdicts);
}

/**
 * The verdict on one result. It is Argo's, except that a pass which rests on missing data that no
 * condition tested for is Inconclusive.
 */
export function judge(conditions: Conditions, result: Value, now: Date, points = result): Verdict {
  if (!conditions.successCondition && !conditions.failureCondition) {
    return hasData(points)
      ? { phase: 'Successful' }
      : {
          phase: 'Inconclusive',
          message: 'No data: the value is missing, and the metric has no condition that allows it',
        };
  }

  const gaps = new Gaps();
  const verdict = applyConditions(conditions, result, now, gaps);
  const gap = gaps.unguarded();
  if (!gap) return verdict;
  const missing = `No data: ${gap.what}. To allow for missing data, test for it with ${gap.guard}`;
  return {
    phase: verdict.phase === 'Successful' ? 'Inconclusive' : verdict.phase,
    message: verdict.message ? `${missing}. ${verdict.message}` : missing,
  };
}

function applyConditions(conditions: Conditions, result: Value, now: Date, gaps: Gaps): Verdict {
  const answers: { -readonly [Name in keyof Conditions]: boolean } = {};
  for (const name of ['successCondition', 'failureCondition'] as const) {
    const source = conditions[name];
    if (!source) continue;
    try {
      const answer = evaluate(source, { result }, { now, gaps });
      if (typeof answer !== 'boolean') throw new ExprError(`expected bool, got ${kindOf(answer)}`);
      answers[name] = answer;
    } catch (error) {
      if (!(error instanceof ExprError)) throw error;
      return { phase: 'Error', message: `${name}: ${error.message}` };
    }
  }
  const failed = answers.failureCondition ?? !answers.successCondition;
  const passed = answers.successCondition ?? !failed;
  return { phase: failed ? 'Failed' : passed ? 'Successful' : 'Inconclusive' };
}

function hasData(result: Value): boolean {
  const isPresent = (value: Value) => value !== null && !Number.isNaN(value);
  return Array.isArray(result) ? result.some(isPresent) : isPresent(result);
}
