import { evaluate, ExprError, type Value } from '../analysis/expr/index.ts';
import { Fault } from '../analysis/expr/error.ts';
import { parse } from '../analysis/expr/parser.ts';
import { TIME_FUNCTIONS } from '../template/functions.ts';

// A trigger's `when` and `oncePer`, in the language of analysis conditions.

/** Argo's two functions of time are ones that the language has under other names. */
const translated = (source: string): string =>
  source.replace(
    /(?<![\w.])time\.(Now|Parse)(?=\()/g,
    (_, name: keyof typeof TIME_FUNCTIONS) => TIME_FUNCTIONS[name],
  );

export function syntaxErrorIn(source: string): string | undefined {
  try {
    return void parse(translated(source));
  } catch (error) {
    if (error instanceof Fault) return error.message;
    throw error;
  }
}

/** Absent if it fails. That is usual: it may read a field that is absent for now, and then, as in Argo, it does not hold. */
export function evaluateOn(source: string, variables: Record<string, Value>, now: Date): Value | undefined {
  try {
    return evaluate(translated(source), variables, { now });
  } catch (error) {
    if (error instanceof ExprError) return undefined;
    throw error;
  }
}
