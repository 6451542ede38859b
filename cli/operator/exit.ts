/** Scripts rely on these: never renumber one. */
export const EXIT = {
  ok: 0,
  /** The command could not do its work. */
  error: 1,
  /** It did, and the answer is bad: a release that failed, or a problem that `check` or `doctor` found. */
  failed: 2,
  doesNotApply: 3,
  timedOut: 4,
  held: 5,
} as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** Ends the command with one line on standard error. */
export class Failure extends Error {
  readonly exitCode: ExitCode;

  constructor(exitCode: ExitCode, message: string) {
    super(message);
    this.exitCode = exitCode;
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
