/**
 * Gives a `stop` that runs the steps once, last to first, whatever is in the list by then. A step that throws does
 * not spare the rest, or a server would stay open and keep the process alive.
 */
export function unwinding(steps: (() => unknown)[]): () => Promise<void> {
  async function unwind(): Promise<void> {
    const errors = [];
    for (const step of steps.toReversed()) {
      try {
        await step();
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0) throw errors[0];
  }
  let stopping: Promise<void> | undefined;
  return () => (stopping ??= unwind());
}
