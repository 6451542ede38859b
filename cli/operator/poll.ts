import { mayPass } from '../../shared/kube/errors.ts';
import { duration } from '../terminal/text.ts';
import { EXIT, type ExitCode, Failure } from './exit.ts';
import type { Session } from './session.ts';

const EVERY_MS = 1000;

export interface Polling {
  /** In milliseconds. Absent means for ever. */
  timeout?: number;
  everyMs?: number;
  /** Told once of each new fault. By default it is a warning. */
  onFault?: (message: string) => void;
}

/** Looks until `look` gives an exit code, or else says what it waits for. An API server that is away is waited out. */
export async function poll(
  session: Session,
  { timeout = Infinity, everyMs = EVERY_MS, onFault = (message) => session.screen.warn(message) }: Polling,
  look: () => Promise<ExitCode | { waitingFor: string }>,
): Promise<ExitCode> {
  const deadline = session.now().getTime() + timeout;
  let wasFaulty = false;
  for (;;) {
    const seen = await look().catch((error: unknown) => {
      if (!mayPass(error)) throw error;
      if (!wasFaulty) onFault(`${error.message}. Trying again.`);
      return { waitingFor: `an answer: ${error.message}`, isFault: true };
    });
    if (typeof seen === 'number') return seen;
    wasFaulty = 'isFault' in seen;

    const left = deadline - session.now().getTime();
    if (left <= 0)
      throw new Failure(
        EXIT.timedOut,
        `Gave up after ${duration(timeout)} of waiting for ${seen.waitingFor}.`,
      );
    await session.pause(Math.min(everyMs, left));
  }
}

/** Passes a text on only when it differs from the one before. */
export function onChange(tell: (text: string) => void): (text: string) => void {
  let last: string | undefined;
  return (text) => {
    if (text !== last) tell(text);
    last = text;
  };
}
