import semver from 'semver';
import { ChartError } from './chart.ts';

const MAX_RANGE_LENGTH = 256;
const TERM = /^(!=|[<>]=?|=[<>]?|~>?|\^)?(v?[\dxX*][\w.*+-]*)$/;
const SPELLINGS: Record<string, string> = { '=>': '>=', '=<': '<=' };

type Test = (version: semver.SemVer) => boolean;

/** Whether this names one version, whatever else is published. */
export const isExact = (version: string): boolean => semver.valid(version) !== null;

/** Picks the highest version in a range, as the repository spells it. Throws if the range cannot be read. */
export function highestIn(range: string): (versions: string[]) => string | undefined {
  const alternatives = parseRange(range);
  return (versions) => {
    // Builds of one version are equal in a range, yet the one that was named is the one that is wanted.
    if (isExact(range) && versions.includes(range)) return range;
    return versions
      .flatMap((text) => {
        const version = semver.parse(completed(text));
        const fits = version && alternatives.some((tests) => tests.every((test) => test(version)));
        return fits ? [{ text, version }] : [];
      })
      .sort((a, b) => semver.compareBuild(b.version, a.version))[0]?.text;
  };
}

/** Helm takes `1.2` for a version. */
const completed = (version: string): string =>
  version.replace(/^(v?\d+)(\.\d+)?(?=$|[-+])/, (_, major: string, minor = '.0') => `${major}${minor}.0`);

function parseRange(range: string): Test[][] {
  const refuse = (): never => {
    throw new ChartError('BrokenChartSpec', 'the version is not a version or a range, such as 1.2.3 or ^1.2');
  };
  if (range.length > MAX_RANGE_LENGTH) refuse();
  return (range.trim() || '*').split('||').map((alternative) =>
    alternative
      .replace(/(\S+)\s+-\s+(\S+)/g, '>=$1,<=$2')
      .replace(/([<>=~^])\s+/g, '$1')
      .trim()
      .split(/\s*,\s*|\s+/)
      .map((term) => parseTerm(term) ?? refuse()),
  );
}

/** Where Shipper's grammar and npm's part ways, this follows Shipper's. */
function parseTerm(term: string): Test | undefined {
  const [, operator = '', operand = ''] = TERM.exec(term) ?? [];
  const ordinary = ['!=', '^'].includes(operator) ? '' : (SPELLINGS[operator] ?? operator);
  if (!operand || !semver.validRange(ordinary + operand)) return undefined;
  const options = { includePrerelease: /^[^+]*-/.test(operand) };
  const satisfies = (version: semver.SemVer, range: string) => semver.satisfies(version, range, options);

  if (operator === '!=') return (version) => satisfies(version, '*') && !satisfies(version, operand);
  if (operator !== '^') return (version) => satisfies(version, ordinary + operand);
  const major = semver.minVersion(operand)?.major;
  return (version) => version.major === major && satisfies(version, `>=${operand}`);
}
