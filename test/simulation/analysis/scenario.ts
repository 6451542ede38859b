import { World } from '../model/world.ts';
import type { AppSpec } from '../rollout/app.ts';
import { deploy, wait } from '../rollout/scenario.ts';
import { installJudges, JudgedApp } from './judged-app.ts';
import { VerdictMonitor } from './verdicts.ts';

export { check, INTERVAL_SECONDS, trial, watch } from './judged-app.ts';

/** A Rollout beside the analysis and experiment controllers, a moment after `image` was applied. */
export async function aJudgedUpdate(strategy: object, image = 'v2', spec: Partial<AppSpec> = {}) {
  const world = new World({ seed: 1, watch: 20, replicaSetSync: 20, podStart: 200 }, installJudges);
  const app = new JudgedApp(world, { strategy, ...spec });
  world.monitors.push(new VerdictMonitor(app));
  await wait(app);
  await deploy(app, image);
  return app;
}
