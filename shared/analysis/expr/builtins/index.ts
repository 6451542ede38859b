import { kindOf } from '../value.ts';
import { closures } from './closures.ts';
import { collections } from './collections.ts';
import { numbers } from './numbers.ts';
import { define, shallow, type Builtin } from './signature.ts';
import { strings } from './strings.ts';
import { time } from './time.ts';

export { methods } from './time.ts';

/** What Argo Rollouts adds. As there, `isNil` and `default` look at `result` whatever their first argument is. */
const argo = {
  asInt: numbers.int,
  asFloat: numbers.float,
  isInf: define(['number'], 'bool', ([x]) => x === Infinity || x === -Infinity),
  isNaN: define(['number'], 'bool', ([x], { gaps }) => {
    gaps.guard(x);
    return Number.isNaN(x);
  }),
  isNil: shallow(
    define(['any'], 'bool', (_, { result, gaps }) => {
      if (result === null) gaps.guard(result);
      return result === null;
    }),
  ),
  default: shallow(
    define(['any', 'any'], 'any', ([, fallback], { result, gaps }) => {
      if (result === null) gaps.guard(result);
      return result ?? fallback;
    }),
  ),
};

const type = shallow(
  define(['any'], 'string', ([value], { gaps }) => {
    if (value === null) gaps.guard(value);
    const kind = kindOf(value);
    return kind === 'time' ? 'time.Time' : kind === 'duration' ? 'time.Duration' : kind;
  }),
);

export const functions: ReadonlyMap<string, Builtin> = new Map(
  Object.entries({ ...closures, ...collections, ...numbers, ...strings, ...time, ...argo, type }),
);
