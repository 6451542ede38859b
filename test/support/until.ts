import { setTimeout as sleep } from 'node:timers/promises';

export interface UntilOptions {
  timeoutMs?: number;
  /** More to say if time runs out. */
  explain?: () => string | Promise<string>;
}

/**
 * Polls until `condition` returns something truthy, and returns that. One that throws is not met yet, and its
 * last error goes into the failure.
 */
export async function until<T>(
  description: string,
  condition: () => T | Promise<T>,
  { timeoutMs = 60_000, explain }: UntilOptions = {},
): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  let last: string;
  do {
    try {
      const value = await condition();
      if (value) return value;
      last = `the condition gave ${String(value)}`;
    } catch (error) {
      last = `the condition threw ${String(error)}`;
    }
    await sleep(100);
  } while (Date.now() < deadline);
  throw new Error(
    `Waited ${timeoutMs / 1000} s until ${description}, but ${last}\n\n${(await explain?.()) ?? ''}`,
  );
}
