import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from '../../infra/build.ts';
import { problemsIn } from './report.ts';
import { run } from './run.ts';
import type { Setup } from './setup.ts';
import { towpath } from './sides.ts';

// Other tests keep the machine busy, and Traefik then lags more. So both margins are wider than in the full run.
const graceful = { stopSeconds: 8, settleSeconds: 5, rate: 50, scaleDownSeconds: 1 };
/** Only the planner's waiting for Traefik protects these pods' requests. */
const abrupt = { ...graceful, stopSeconds: 0, settleSeconds: 8 };

const setups: Setup[] = [
  { ...graceful, provider: 'traefik', strategy: 'dynamic', stories: ['abort'] },
  { ...graceful, provider: 'nginx', strategy: 'canary', stories: ['third-image'] },
  { ...abrupt, provider: 'gateway', strategy: 'canary', stories: ['experiment'] },
  { ...abrupt, provider: 'traefik', strategy: 'blue-green', stories: ['release', 'abort'] },
];

it('loses no request through Traefik, and gives each version its share', async () => {
  await build();
  const directory = await mkdtemp(join(tmpdir(), 'towpath-traffic-'));
  const results = await run(towpath, setups, { directory });

  expect(problemsIn(results).map((problem) => `${problem}. See ${directory}`)).toEqual([]);
  for (const { sent, measurements } of results) {
    expect(sent).toBeGreaterThan(1000);
    expect(measurements.length).toBeGreaterThan(1);
  }
}, 600_000);
