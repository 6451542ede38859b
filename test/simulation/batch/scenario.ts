import { kinds } from '../../../shared/kube/kinds.ts';
import { World } from '../model/world.ts';
import { type App, type AppSpec, installBatch, SETTLE } from './app.ts';
import { monitoredApp } from './subject.ts';

// Builders for scenario tests. The monitor checks the promises after every write here too.

const timing = { seed: 1, watch: 20, replicaSetSync: 20, podStart: 200 };

/** Time enough for every pod to start and for the controller to act, and short of a hook's default period. */
export const wait = (app: App, seconds = 8): Promise<void> => app.world.run(seconds);

/** Five pods of v1 and a settle time of 1 s, unless `rest` says otherwise. */
export async function aRelease(strategy: object, rest: Partial<AppSpec> = {}): Promise<App> {
  const annotations = { [SETTLE]: '1', ...rest.annotations };
  const app = monitoredApp(new World(timing, installBatch), { strategy, ...rest, annotations }, timing);
  await wait(app);
  return app;
}

export async function deploy(app: App, image: string, only?: string): Promise<App> {
  app.setImage(image, only);
  await wait(app);
  return app;
}

/** The same, a moment after v2 was applied. */
export const anUpdate = async (...args: Parameters<typeof aRelease>) => deploy(await aRelease(...args), 'v2');

export async function command(app: App, ...args: Parameters<App['command']>): Promise<void> {
  app.command(...args);
  await wait(app);
}

export const messagesOf = (app: App, reason: string): string[] =>
  app.events.filter((event) => event.reason === reason).map(({ message }) => message);

export const conditionIn = ({ conditions }: any, type: string) =>
  conditions.find((each) => each.type === type);

/** From the Events in the cluster, which include those that belong to no write. */
export const recordedAs = (app: App, reason: string): string[] =>
  app.world.store
    .all(kinds.event)
    .filter((event) => event.reason === reason)
    .map(({ message }) => message);
