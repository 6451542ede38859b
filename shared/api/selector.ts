import type { LabelSelector } from './core.ts';

type Requirement = NonNullable<LabelSelector['matchExpressions']>[number];

/** The text form that `labelSelector` queries and the scale subresource take. Empty selects everything. */
export function selectorString({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  return [
    ...Object.entries(matchLabels).map(([key, value]) => ({ key, text: `${key}=${value}` })),
    ...matchExpressions.map((requirement) => ({ key: requirement.key, text: format(requirement) })),
  ]
    .sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key))
    .map(({ text }) => text)
    .join(',');
}

function format({ key, operator, values = [] }: Requirement): string {
  switch (operator) {
    case 'In':
    case 'NotIn':
      return `${key} ${operator.toLowerCase()} (${values.toSorted().join(',')})`;
    case 'Exists':
      return key;
    case 'DoesNotExist':
      return `!${key}`;
  }
}

/** An empty selector matches everything. */
export function matchesSelector(
  { matchLabels = {}, matchExpressions = [] }: LabelSelector,
  labels: Record<string, string> = {},
): boolean {
  const actual = new Map(Object.entries(labels));
  return (
    Object.entries(matchLabels).every(([key, value]) => actual.get(key) === value) &&
    matchExpressions.every((requirement) => satisfies(requirement, actual.get(requirement.key)))
  );
}

function satisfies({ operator, values = [] }: Requirement, value: string | undefined): boolean {
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
  }
}

const REQUIREMENT = /^(!?)\s*([\w./-]+)\s*(?:(==?|!=)\s*([\w.-]*)|\s(in|notin)\s*\(([\w.,\s-]*)\))?$/;

/** From the text form. Absent if it is not one. */
export function parseSelector(text: string): LabelSelector | undefined {
  const matchExpressions: Requirement[] = [];
  for (const part of text.trim() ? text.split(/,(?![^(]*\))/) : []) {
    const [, not, key, sign, value, word, list] = REQUIREMENT.exec(part.trim()) ?? [];
    const values = (value ?? list)?.split(',').map((each) => each.trim());
    if (!key || (not && values)) return undefined;
    const isNegated = not || sign === '!=' || word === 'notin';
    const [yes, no] = values ? (['In', 'NotIn'] as const) : (['Exists', 'DoesNotExist'] as const);
    matchExpressions.push({ key, operator: isNegated ? no : yes, values });
  }
  return { matchExpressions };
}
