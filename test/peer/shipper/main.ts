import '../../support/offline.ts';
import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { positive } from '../../support/arguments.ts';
import { startFleet } from './fleet.ts';
import { casesOf, peerFrom, runCases } from './suite.ts';

const program = new Command('npm run compare:shipper --')
  .description(
    "Runs Shipper's end-to-end suite, unmodified, against Towpath. " +
      'SHIPPER_SUITE names the compiled suite, and SHIPPER_CHARTS the folder of its charts.',
  )
  .argument('<results>', 'a directory for the logs')
  .option('--only <pattern>', 'cases whose name matches, such as Abort', '')
  .option('--attempts <n>', 'tries for each case', positive, 2)
  .option('--parallel <n>', 'cases at once', positive, 6)
  .option('--wait <seconds>', "the suite's own limit on each wait", positive, 90)
  .parse();
const { only, attempts, parallel, wait } = program.opts();

const found = peerFrom(process.env);
const peer = found.ok ? found.value : program.error(found.problem);
const cases = await casesOf(peer, only).catch((error) => program.error(error.message));
if (cases.length === 0) program.error(`No case to run matches ${only}`);

const directory = resolve(program.args[0]!);
mkdirSync(directory, { recursive: true });
const fleet = await startFleet(peer.charts, join(directory, 'controller.log'));
let failed = cases;
let atOnce = 0;
try {
  for (let attempt = 1; attempt <= attempts && failed.length > 0; attempt++) {
    const log = join(directory, `suite.${attempt}.log`);
    console.log(`Running ${failed.length} of ${cases.length} cases. See ${log}`);
    const passed = await runCases(peer, fleet, failed, { log, parallel, wait });
    if (attempt === 1) atOnce = passed.length;
    failed = failed.filter((name) => !passed.includes(name));
  }
} finally {
  await fleet.stop();
}

console.log(
  `\ntowpath passed ${cases.length - failed.length} of ${cases.length}, ${atOnce} at the first try`,
);
for (const name of failed) console.log(`  failed    ${name}`);
process.exitCode = failed.length > 0 ? 1 : 0;
