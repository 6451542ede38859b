import { Command, InvalidArgumentError, Option } from 'commander';
import { positive } from '../support/arguments.ts';
import { analysisSubject } from './analysis/subject.ts';
import { batchSubject } from './batch/subject.ts';
import { explore, play, type Subject } from './explore.ts';
import { isbserviceSubject } from './isbservice/subject.ts';
import { BrokenPromise } from './model/world.ts';
import { groupSubject } from './policy/group-subject.ts';
import { policySubjects } from './policy/subjects.ts';
import { releaseSubject } from './release/subject.ts';
import { rolloutSubject } from './rollout/subject.ts';

const subjects: Subject[] = [
  rolloutSubject,
  analysisSubject,
  batchSubject,
  isbserviceSubject,
  releaseSubject,
  groupSubject,
  ...policySubjects,
];

const TRACE_LINES = 40;

function json(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
}

function fail(error: Error): void {
  console.log(`\n${error instanceof BrokenPromise ? error.message : error.stack}`);
  process.exitCode = 1;
}

const names = subjects.map(({ name }) => name);
const options = new Command('npm run simulate --')
  .description('Plays random histories against a model of the cluster, and checks the promises.')
  .addOption(new Option('--subject <name>', 'what to simulate').choices(names).default(names[0]))
  .option('--histories <count>', 'how many to play', positive, 2000)
  .option('--seed <number>', 'the same seed gives the same histories', positive, 1)
  .option('--replay <history>', 'play one history, as printed by a failure, and show every write', json)
  .parse()
  .opts();
const subject = subjects.find(({ name }) => name === options.subject)!;

if (options.replay) {
  const { world, error } = await play(subject, options.replay);
  console.log(world.trace.join('\n'));
  if (error) fail(error);
} else {
  const { histories, writes, failure } = await explore(subject, {
    histories: options.histories,
    seed: options.seed,
  });
  if (failure) {
    console.log(`History ${histories} of seed ${options.seed} failed. Shrunk, it ends:\n`);
    console.log(failure.trace.slice(-TRACE_LINES).join('\n'));
    fail(failure.error);
    console.log(
      `\nnpm run simulate -- --subject ${subject.name} --replay '${JSON.stringify(failure.history)}'`,
    );
  } else {
    console.log(`${histories} histories and ${writes} writes kept every promise.`);
  }
}
