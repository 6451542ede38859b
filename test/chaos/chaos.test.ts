import { stringify } from 'yaml';
import { build } from '../../infra/build.ts';
import { kindsOfRelease } from './kinds/index.ts';
import { type ChaosOptions, OPTIONS_VARIABLE, shortRun } from './options.ts';
import { ChaosRun, total } from './run.ts';

/** For the round under way when time runs out, and for judging. */
const GRACE_MINUTES = 15;

const given = process.env[OPTIONS_VARIABLE];
const options: ChaosOptions = given ? JSON.parse(given) : shortRun;
const say = (text: string) => given && process.stderr.write(`${text}\n`);

const chosen = (options.kinds ?? kindsOfRelease.map(({ name }) => name)).map((wanted) => {
  const kind = kindsOfRelease.find(({ name }) => name === wanted);
  if (kind) return kind;
  throw new Error(`"${wanted}" is not one of ${kindsOfRelease.map(({ name }) => name).join(', ')}`);
});
const chaos = new ChaosRun(options, chosen, say);
afterAll(() => chaos.stop());

it(
  `keeps every promise under faults, with seed ${options.seed}`,
  async () => {
    await build();
    const { problems, ...figures } = await chaos.run();
    say(
      stringify(
        { ...figures, total: { releases: total(figures.releases), faults: total(figures.faults) } },
        { sortMapEntries: true },
      ),
    );

    expect(problems.join('\n\n')).toBe('');
    expect(figures.revisionsJudged).toBeGreaterThan(0);
    expect(figures.transitions.judged).toBeGreaterThan(figures.transitions.excused);
    expect(figures.requests.sent > 0).toBe(chosen.some(({ servesHttp }) => servesHttp));
  },
  (options.minutes + GRACE_MINUTES) * 60_000,
);
