import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { tagOf } from '../support/versions.ts';
import { addressesTried, type Loss, lossesOf } from './losses.ts';
import { routeKinds } from './providers.ts';
import { Recorder } from './recorder.ts';
import { describeBackends } from './routes.ts';
import { type Measurement, Scenario } from './scenario.ts';
import type { Setup } from './setup.ts';
import type { StartSide } from './sides.ts';
import { stories } from './stories.ts';
import { lagsOf, type Timeline, timelineOf } from './timeline.ts';
import { User } from './user.ts';

export interface RunOptions {
  /** Gets the controller's log, Traefik's log of failures, and a timeline for each scenario. */
  directory: string;
  /** Stories are played again until pods that serve after deletion have been sent this many. */
  requests?: number;
  say?: (line: string) => void;
}

export interface Result {
  name: string;
  setup: Setup;
  sent: number;
  losses: Loss[];
  measurements: Measurement[];
  /** See `lagsOf`. */
  lags: number[];
  /** Why the stories could not be played to their end. */
  stuck?: string;
}

const WATCHED = [argoKinds.rollout, argoKinds.experiment, kinds.pod, kinds.service, ...routeKinds];

export const sentToLingering = (all: Pick<Result, 'setup' | 'sent'>[]) =>
  all.reduce((sum, { setup, sent }) => sum + (setup.stopSeconds > 0 ? sent : 0), 0);

/** Plays the scenarios side by side, in one cluster behind one Traefik. */
export async function run(start: StartSide, setups: Setup[], options: RunOptions): Promise<Result[]> {
  const { directory, requests = 0, say = () => {} } = options;
  const files = { log: join(directory, 'controller.log'), failureLog: join(directory, 'failures.jsonl') };
  await mkdir(directory, { recursive: true });
  for (const file of Object.values(files)) await rm(file, { force: true });
  const side = await start(files);
  const recorder = new Recorder(side.kube, WATCHED);
  try {
    const scenarios = setups.map(
      (setup) => new Scenario(setup, side.kube, side.url, (name) => recorder.stateOf(name)),
    );
    const wantsMore = () => sentToLingering(scenarios) < requests;
    const endings = await Promise.allSettled(scenarios.map((each) => play(each, wantsMore, say)));

    const tried = await addressesTried(files.failureLog);
    return await Promise.all(
      scenarios.map(async (scenario, index) => {
        const { namespace: name, setup, sent, measurements, failures, servedAt } = scenario;
        const timeline = timelineOf(recorder.historyOf(name), scenario.provider);
        const losses = lossesOf(failures, tried, timeline);
        await writeFile(join(directory, `${name}.txt`), describe(scenario, timeline, losses));
        const ending = endings[index]!;
        const stuck = ending.status === 'rejected' ? `${scenario.story}: ${ending.reason}` : undefined;
        return { name, setup, sent, losses, measurements, lags: lagsOf(timeline, servedAt), stuck };
      }),
    );
  } finally {
    recorder.stop();
    await side.stop();
  }
}

async function play(
  scenario: Scenario,
  wantsMore: () => boolean,
  say: (line: string) => void,
): Promise<void> {
  const user = new User(scenario);
  const { stories: names, stopSeconds } = scenario.setup;
  await scenario.deploy(user.stable);
  await user.isHealthy();
  await scenario.startSending();
  try {
    for (let played = 0; played < names.length || (stopSeconds > 0 && wantsMore()); played++) {
      const name = names[played % names.length]!;
      scenario.story = name;
      await stories[name](user);
      say(`${scenario.namespace} ${name}: ${scenario.failures.length} of ${scenario.sent} failed so far`);
    }
    await scenario.until('the old pods have gone', () =>
      user.pods.every(({ spec }) => tagOf(spec) === user.stable),
    );
    await scenario.letTraefikCatchUp();
  } finally {
    await scenario.stopSending();
  }
}

function describe({ notes }: Scenario, { moments, deletions }: Timeline, losses: Loss[]): string {
  const lines = [
    ...notes.map(({ at, text }) => ({ at, text: `user    ${text}` })),
    ...[...deletions.values()].map(({ at, pod, version }) => ({ at, text: `deleted ${pod} of ${version}` })),
    ...moments.map(({ at, backends }) => ({ at, text: `routes  ${describeBackends(backends)}` })),
    ...losses.map(({ from, to, count, cause }) => ({
      at: from,
      text: `LOST    ${count} in ${to - from} ms: ${cause}`,
    })),
  ];
  return lines
    .sort((a, b) => a.at - b.at)
    .map(({ at, text }) => `${new Date(at).toISOString().slice(11, 23)} ${text}\n`)
    .join('');
}
