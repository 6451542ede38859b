/** Fields that keep the order given. Those that are undefined are left out. */
export class GoStruct {
  readonly fields: Record<string, unknown>;

  constructor(fields: Record<string, unknown>) {
    this.fields = fields;
  }
}

/** The text that Go's `encoding/json` gives, which hashes depend on. A plain object is a map: its keys are sorted. */
export function goJson(value: unknown): string {
  if (value instanceof GoStruct) return members(Object.entries(value.fields));
  if (Array.isArray(value)) return `[${value.map(goJson).join(',')}]`;
  if (typeof value === 'object' && value !== null) {
    return members(Object.entries(value).sort(([a], [b]) => Buffer.compare(Buffer.from(a), Buffer.from(b))));
  }
  return JSON.stringify(value ?? null).replace(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

function members(entries: [string, unknown][]): string {
  const present = entries.filter(([, value]) => value !== undefined);
  return `{${present.map(([key, value]) => `${goJson(key)}:${goJson(value)}`).join(',')}}`;
}
