/** What one of our annotations holds. It may be absent, or have been edited into anything. */
export function jsonIn(annotation: string | undefined): unknown {
  try {
    return annotation && JSON.parse(annotation);
  } catch {
    return undefined;
  }
}
