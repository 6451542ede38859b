import { fileURLToPath } from 'node:url';

/**
 * A link to the latest build, with one folder per function. A build never changes once it is linked, so a
 * reader that resolves the link once sees one whole build, whatever is being built beside it.
 */
export const BUNDLES = fileURLToPath(new URL('../dist/lambdas', import.meta.url));

/** The file in a build that stands in for Lambda's runtime on this machine. It is not deployed. */
export const BOOTSTRAP = 'bootstrap.mjs';
