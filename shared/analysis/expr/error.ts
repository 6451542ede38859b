/** An expression that is malformed, ill-typed, too costly or fails as it runs. The message says what and where. */
export class ExprError extends Error {
  override readonly name = 'ExprError';
}

/** An `ExprError` on its way out. Code that knows only values throws it, and the nearest node adds the place. */
export class Fault extends Error {
  constructor(
    message: string,
    /** Offset in the source. */
    public at?: number,
  ) {
    super(message);
  }
}

export function fail(message: string, at?: number): never {
  throw new Fault(message, at);
}

export function placed(error: unknown, at: number): unknown {
  if (error instanceof Fault) error.at ??= at;
  return error;
}

export function describePlace(source: string, at: number): string {
  const before = source.slice(0, at);
  const column = `column ${at - before.lastIndexOf('\n')}`;
  return source.trimEnd().includes('\n') ? `line ${before.split('\n').length}, ${column}` : column;
}

/** Text is shown whole and unescaped or not at all: callers mask secrets by searching for them in messages. */
export function quote(text: string): string {
  return text.length <= 64 && !/\p{Cc}/u.test(text) ? `"${text}"` : `a text of ${text.length} characters`;
}
