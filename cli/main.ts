#!/usr/bin/env node
import { basename } from 'node:path';
import { plainText } from '../infra/local/log-format.ts';
import { EXIT, Failure, messageOf } from './operator/exit.ts';
import { program } from './program.ts';

// `npm run` starts a script in the checkout, but the paths that the user typed are relative to where they are.
const { npm_lifecycle_event: script, INIT_CWD: usersDirectory } = process.env;
if (script === 'towpath' && usersDirectory) process.chdir(usersDirectory);

// Or the SDK would put eight lines about its own future into a command's output.
process.env['AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED'] ??= 'true';

// kubectl runs a plugin by its file's name.
const isPlugin = basename(process.argv[1] ?? '').startsWith('kubectl-');

try {
  await program(isPlugin ? 'kubectl towpath' : 'towpath').parseAsync();
} catch (error) {
  console.error(`error: ${plainText(messageOf(error))}`);
  process.exitCode = error instanceof Failure ? error.exitCode : EXIT.error;
}
