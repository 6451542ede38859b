import { useSandbox } from '../../support/sandbox.ts';

/** The files in this folder share one sandbox, since starting it costs more than most of their tests. */
export const cluster = useSandbox();
