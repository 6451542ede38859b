import { World } from '../model/world.ts';
import type { AppSpec } from '../rollout/app.ts';
import { deploy, QUICK_PROXIES, wait } from '../rollout/scenario.ts';
import { installJudges, JudgedApp } from './judged-app.ts';
import { VerdictMonitor } from './verdicts.ts';

export { check, INTERVAL_SECONDS, trial, watch } from './judged-app.ts';

/** A Rollout at rest, beside the analysis and experiment controllers. */
export async function aJudgedApp(strategy: object, spec: Partial<AppSpec> = {}) {
  const world = new World({ seed: 1, watch: 20, replicaSetSync: 20, podStart: 200 }, installJudges);
  const app = new JudgedApp(world, { strategy, ...QUICK_PROXIES, ...spec });
  await wait(app);
  return app;
}

/** The same, a moment after `image` was applied. Its referee takes the templates to tolerate no bad measurement. */
export async function aJudgedUpdate(strategy: object, image = 'v2', spec: Partial<AppSpec> = {}) {
  const app = await aJudgedApp(strategy, spec);
  app.world.monitors.push(new VerdictMonitor(app));
  await deploy(app, image);
  return app;
}
