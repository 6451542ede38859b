/** For all of a function's variables together, names included. */
const MAX_BYTES = 4096;
/** For each value that only CloudFormation will know. A queue's URL has at most this many. */
const UNKNOWN_VALUE = 'x'.repeat(150);

type Value = string | { 'Fn::Join'?: [string, Value[]] };

/** The errors, if any, in the resolved `Environment` of a function. */
export function checkEnvironmentSize({ variables }: { variables: Record<string, Value> }): string[] {
  const longest = Object.entries(variables).map(([name, value]) => [name, longestText(value)]);
  const bytes = Buffer.byteLength(JSON.stringify(Object.fromEntries(longest)));
  if (bytes <= MAX_BYTES) return [];
  return [
    `The function's environment may take ${bytes} bytes, and Lambda allows ${MAX_BYTES}: ` +
      'list fewer namespaces in scope or fewer hosts in outbound',
  ];
}

function longestText(value: Value): string {
  if (typeof value === 'string') return value;
  const [separator, parts] = value['Fn::Join'] ?? [];
  return parts?.map(longestText).join(separator) ?? UNKNOWN_VALUE;
}
