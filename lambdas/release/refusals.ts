import { type Results, type Write, writeId } from '../../shared/plan/controller.ts';

export interface Sifted {
  writes: Write[];
  /** What was refused, and the server's answer. */
  refusal?: string;
}

/**
 * Cuts writes that depend on one another short at the first that was refused. Left in the plan, that one would
 * hold up every later write, and with them the pods of a Release that has nothing wrong with it.
 */
export function untilRefused(writes: Write[], { refusals }: Results): Sifted {
  for (const [index, write] of writes.entries()) {
    const answer = refusals.get(writeId(write));
    if (answer)
      return { writes: writes.slice(0, index), refusal: `cannot ${write.reason}: ${answer.message}` };
  }
  return { writes };
}

/** For writes that are each safe alone: leaves out only those that were refused. */
export function butRefused(writes: Write[], results: Results): Sifted {
  const each = writes.map((write) => untilRefused([write], results));
  return { writes: each.flatMap((one) => one.writes), refusal: each.find((one) => one.refusal)?.refusal };
}
