import type { LabelSelector } from '../../../shared/api/core.ts';

const NAME = '[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?';
const DOMAIN_PART = '[a-z0-9](?:[-a-z0-9]*[a-z0-9])?';
const labelKey = new RegExp(`^(?:(?=[^/]{1,253}/)${DOMAIN_PART}(?:\\.${DOMAIN_PART})*/)?${NAME}$`);
const labelValue = new RegExp(`^(?:${NAME})?$`);

/** Checked before the selector goes into a query, where a stray comma would change what it selects. */
export function selectorProblem({
  matchLabels = {},
  matchExpressions = [],
}: LabelSelector): string | undefined {
  const requirements = [
    ...Object.entries(matchLabels).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
    ...matchExpressions,
  ];
  if (requirements.length === 0) return 'spec.selector: must not be empty, which would select every pod';
  for (const { key, operator, values = [] } of requirements) {
    if (!labelKey.test(key)) return `spec.selector: ${JSON.stringify(key)} is not a label key`;
    const bad = values.find((value) => !labelValue.test(value));
    if (bad !== undefined) return `spec.selector: ${JSON.stringify(bad)} is not a label value`;
    if (operator.endsWith('In') !== values.length > 0) {
      return `spec.selector: ${operator} on ${key} ${values.length > 0 ? 'takes no' : 'needs'} values`;
    }
  }
  return undefined;
}
