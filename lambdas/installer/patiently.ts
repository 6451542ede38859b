import { setTimeout as sleep } from 'node:timers/promises';
import { ConnectionError, KubeError } from '../../shared/kube/errors.ts';
import { abortable } from '../../shared/kube/abortable.ts';

const FIRST_PAUSE_MS = 250;
const MAX_PAUSE_MS = 5000;

/** Repeats `work` while its failure may pass. When `signal` aborts it throws at once, naming the last failure. */
export async function patiently<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T> {
  let last: Error | undefined;
  for (let pause = FIRST_PAUSE_MS; !signal.aborted; pause = Math.min(pause * 2, MAX_PAUSE_MS)) {
    try {
      return await abortable(work(), signal);
    } catch (error) {
      if (signal.aborted) break;
      if (!mayPass(error)) throw error;
      last = error as Error;
      await sleep(pause, undefined, { signal }).catch(() => {});
    }
  }
  throw new Error(`Out of time. ${adviceFor(last)}${last?.message ?? 'The first attempt had not ended'}`);
}

/** The name of the SDK's error, if it is EKS that failed. */
const eksErrorName = (error: unknown): string | undefined => {
  const { cause } = error as { cause?: Error };
  return cause && '$metadata' in cause ? cause.name : undefined;
};

/** A new access entry or role takes seconds to apply, so being refused may pass too. */
function mayPass(error: unknown): boolean {
  if (error instanceof KubeError) return [401, 403, 409, 429].includes(error.status) || error.status >= 500;
  const name = eksErrorName(error);
  return name ? name !== 'ResourceNotFoundException' : error instanceof ConnectionError;
}

const adviceFor = (error?: Error): string =>
  error instanceof ConnectionError
    ? "The cluster's security group must admit the functions on port 443: see the network prop. "
    : '';
