/** Each is a field path, a colon and what is wrong. Generators, so that checking stops at the first. */
export type Problems = Generator<string, void>;

export function* under(path: string, problems: Iterable<string>): Problems {
  for (const problem of problems) yield `${path}.${problem}`;
}

export function* notNegative(fields: Record<string, number | undefined>): Problems {
  for (const [field, value = 0] of Object.entries(fields)) {
    if (value < 0) yield `${field}: must not be negative, but is ${value}`;
  }
}

export function* between(field: string, value: number | undefined, low: number, high: number): Problems {
  if (value !== undefined && (value < low || value > high)) {
    yield `${field}: must be from ${low} to ${high}, but is ${value}`;
  }
}

/** The names of the fields that are set. */
export const present = (fields: object): string[] =>
  Object.entries(fields).flatMap(([field, value]) => (value === undefined ? [] : [field]));
