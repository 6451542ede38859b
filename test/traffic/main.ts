import { existsSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { positive } from '../support/arguments.ts';
import { providers } from './providers.ts';
import { problemsIn, tableOf } from './report.ts';
import { type Result, run } from './run.ts';
import { type Setup, STRATEGIES } from './setup.ts';
import { argo, towpath } from './sides.ts';
import { stories } from './stories.ts';

const STOP_SECONDS = { graceful: 3, abrupt: 0 };
const FULL_RUN_REQUESTS = 1_000_000;
/** Enough to measure a share. The count of requests is about graceful pods. */
const ABRUPT_RATE = 40;

const some = (flags: string, description: string, names: readonly string[]) =>
  new Option(flags, description).choices(names).default(names, 'all');

function seconds(text: string): number {
  if (!/^\d{1,3}$/.test(text)) throw new InvalidArgumentError('Give a whole number from 0 to 999.');
  return Number(text);
}

function program(path: string): string {
  if (!existsSync(path)) throw new InvalidArgumentError('There is no such file.');
  return path;
}

const command = new Command('npm run traffic --')
  .description('Sends requests through a real Traefik during releases, and counts those that fail.')
  .addOption(some('--provider <names...>', "only these of Traefik's providers", Object.keys(providers)))
  .addOption(some('--strategy <names...>', 'only these; dynamic has dynamicStableScale', STRATEGIES))
  .addOption(
    some('--pods <kinds...>', 'serving 3 s after deletion, or stopping at once', Object.keys(STOP_SECONDS)),
  )
  .addOption(some('--story <names...>', 'only these', Object.keys(stories)))
  .option(
    '--requests <count>',
    `the least to send to graceful pods (default: ${FULL_RUN_REQUESTS} if nothing is left out)`,
    positive,
  )
  .option('--rate <count>', 'requests a second, in each scenario', positive, 120)
  .option('--settle-seconds <seconds>', "in place of each router's default", seconds)
  .option('--scale-down-seconds <seconds>', 'in place of the 30 s for which old pods stay', seconds)
  .option('--peer <binary>', "then play the same on Argo Rollouts' controller", program)
  .option('--out <directory>', 'for logs and timelines (default: a new temporary one)')
  .parse();
const options = command.opts();
const isWhole = ['provider', 'strategy', 'pods', 'story'].every(
  (name) => command.getOptionValueSource(name) === 'default',
);
const { requests = isWhole ? FULL_RUN_REQUESTS : 0, settleSeconds, scaleDownSeconds } = options;
if (requests > 0 && !options.pods.includes('graceful'))
  command.error('error: --requests counts only those to graceful pods');

const each = (name: string) => [...new Set<any>(options[name])];
const setups: Setup[] = each('provider').flatMap((provider) =>
  each('strategy').flatMap((strategy) =>
    each('pods').map((pods) => ({
      provider,
      strategy,
      stopSeconds: STOP_SECONDS[pods],
      stories: options.story,
      rate: pods === 'abrupt' ? Math.min(options.rate, ABRUPT_RATE) : options.rate,
      settleSeconds,
      scaleDownSeconds,
    })),
  ),
);

const out = options.out ?? (await mkdtemp(join(tmpdir(), 'towpath-traffic-')));
const say = (line: string) => console.error(line);
const results = await run(towpath, setups, { directory: join(out, 'towpath'), requests, say });
const sides: Record<string, Result[]> = { Towpath: results };
const inArgo = setups.filter(
  ({ provider, strategy }) => providers[provider].isInArgo || strategy === 'blue-green',
);
if (options.peer && inArgo.length > 0)
  sides.Argo = await run(argo(options.peer), inArgo, { directory: join(out, 'argo'), say });

console.log(`\n${tableOf(sides)}\n\nEach failure's pod and cause is in the timelines, in ${out}`);
for (const { name, stuck } of sides.Argo ?? []) if (stuck) console.log(`Argo is stuck in ${name}, ${stuck}`);
const problems = problemsIn(results, requests);
console.log(
  problems.length > 0 ? `\nTowpath fell short:\n${problems.join('\n')}` : '\nTowpath kept its promise.',
);
process.exitCode = problems.length > 0 ? 1 : 0;
