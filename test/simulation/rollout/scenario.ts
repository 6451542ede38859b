import type { Controller } from '../../../shared/plan/controller.ts';
import { type Timing, World } from '../model/world.ts';
import type { App, AppSpec } from './app.ts';
import { installRollout, monitoredApp } from './subject.ts';

// Builders for scenario tests. The monitors check the promises after every write here too.

export { canaryScale, headerRoute, pause, services, via, weight } from './manifests.ts';

export const canary = (steps: object[] = [], rest: object = {}) => ({ canary: { steps, ...rest } });

export const blueGreen = (rest: object = {}) => ({
  blueGreen: { activeService: 'active', previewService: 'preview', ...rest },
});

/** Time enough for pods to start and for the controller to act, and well short of any default delay. */
export const A_MOMENT = 5;
/** Short enough that a whole update fits in a moment. */
export const QUICK_PROXIES = { settleSeconds: 0.25 };

export const aWorld = (
  overrides: Partial<Controller<any, any, any>> = {},
  timing: Partial<Timing> = {},
): World =>
  new World({ seed: 1, watch: 20, replicaSetSync: 20, podStart: 200, ...timing }, () =>
    installRollout(overrides),
  );

/** A Rollout of four replicas, unless `spec` says otherwise, with v1 deployed. */
export async function aRollout(
  strategy: object,
  spec: Partial<AppSpec> = {},
  world = aWorld(),
): Promise<App> {
  const app = monitoredApp(world, { strategy, ...QUICK_PROXIES, ...spec });
  await wait(app);
  return app;
}

/** The same, a moment after v2 was applied. */
export async function anUpdate(...args: Parameters<typeof aRollout>): Promise<App> {
  const app = await aRollout(...args);
  await deploy(app, 'v2');
  return app;
}

export const wait = (app: App, seconds = A_MOMENT): Promise<void> => app.world.run(seconds);

export async function deploy(app: App, image: string): Promise<void> {
  app.setImage(image);
  await wait(app);
}

/** Gives a command, and lets it take effect. */
export async function command(app: App, name: 'promote' | 'promoteFull' | 'abort' | 'retry' | 'restart') {
  app[name]();
  await wait(app);
}

export async function edit(app: App, spec: object): Promise<void> {
  app.edit(spec);
  await wait(app);
}

/** The values that `read` gives from now on, at every change in the cluster, without repeats. */
export function follow<T>(app: App, read: () => T): T[] {
  const values = [read()];
  app.world.store.listeners.push(() => {
    const value = read();
    if (JSON.stringify(value) !== JSON.stringify(values.at(-1))) values.push(value);
  });
  return values;
}
