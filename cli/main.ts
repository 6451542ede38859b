#!/usr/bin/env node
import { plainText } from '../infra/local/log-format.ts';
import { program } from './program.ts';

// `npm run` starts a script in the checkout, but the paths that the user typed are relative to where they are.
const { npm_lifecycle_event: script, INIT_CWD: usersDirectory } = process.env;
if (script === 'towpath' && usersDirectory) process.chdir(usersDirectory);

try {
  await program().parseAsync();
} catch (error) {
  console.error(`error: ${plainText(error instanceof Error ? error.message : String(error))}`);
  process.exitCode = 1;
}
