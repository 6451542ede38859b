import { rolloutController } from '../../../lambdas/rollout/controller.ts';
import { rollout } from '../../../shared/catalog/rollout.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Controller } from '../../../shared/runtime/controller.ts';
import type { Subject } from '../explore.ts';
import { canRun, imageOf } from '../model/workloads.ts';
import type { Installed, World } from '../model/world.ts';
import { App, type AppSpec } from './app.ts';
import { CapacityMonitor } from './capacity.ts';
import { CommandMonitor } from './commands.ts';
import { stepsOf } from './contract.ts';
import { type Action, actions, type Setup, setups } from './histories.ts';
import { checkFinished, checkRest } from './rest.ts';

export const installRollout = (overrides: Partial<Controller<any, any, any>>): Installed[] => [
  { entry: rollout, controller: { ...rolloutController, ...overrides } },
];

export function monitoredApp(world: World, spec: AppSpec): App {
  const app = new App(world, spec);
  world.monitors.push(new CapacityMonitor(app), new CommandMonitor(app));
  return app;
}

export const rolloutSubject: Subject<Setup, Action> = {
  name: 'rollout',
  install: (world) => installRollout({ perform: slowLoadBalancer(world) }),
  setups,
  actions,
  async begin(world, { spec, updateTo, verifyTargetGroups }) {
    world.settings.verifyTargetGroups = verifyTargetGroups;
    const app = monitoredApp(world, spec);
    if (updateTo) {
      await world.run(60);
      world.note(JSON.stringify({ image: updateTo }));
      app.setImage(updateTo);
    }
    return { act: (action) => act(app, action), finish: () => finish(app) };
  },
};

/** Confirms anything once the Services and Ingresses have been still for a while. */
function slowLoadBalancer({ store, clock }: World) {
  let caughtUpAt = 0;
  store.listeners.push(({ kind }) => {
    if (kind === kinds.service || kind === kinds.ingress) caughtUpAt = clock.now + 8000;
  });
  return async () => ({ verified: clock.now >= caughtUpAt, message: 'as the model has it' });
}

function act(app: App, action: Action): void {
  const { workloads } = app.world;
  if (typeof action === 'string') app[action]();
  else if ('image' in action) app.setImage(action.image);
  else if ('restartIn' in action) app.restart(action.restartIn);
  else if ('stallPods' in action) workloads.stall(action.stallPods);
  else if ('disruptionBudget' in action) workloads.minReady = action.disruptionBudget;
  else if ('overwriteRouters' in action) app.overwriteRouters(action.overwriteRouters);
  else if ('losePod' in action) {
    const pods = app.pods();
    if (pods.length > 0) workloads.lose(pods[action.losePod % pods.length], action.unreadyFor);
  } else if ('steps' in action) {
    if (app.rollout.spec.strategy.canary) app.edit({ strategy: { canary: action } });
  } else app.edit(action);
}

/** Checks where the history comes to rest, then does only what a user must to see the update through. */
async function finish(app: App): Promise<void> {
  const { world } = app;
  const user = async (what: string, command: () => void) => {
    world.note(what);
    command();
    await world.comeToRest();
    checkRest(app);
  };
  await user('lift the disruption budget', () => (world.workloads.minReady = 0));
  if (app.rollout.spec.paused) await user('unpause', () => app.edit({ paused: false }));
  if (!canRun(imageOf(app.rollout))) await user('apply a good image', () => app.setImage('v4'));
  if (app.status.abort) await user('retry', () => app.retry());
  for (let left = stepsOf(app.rollout).length + 1; left > 0 && app.status.pauseConditions; left--) {
    await user('promote', () => app.promote());
  }
  if (!canRun(app.stable)) await user('promote in full', () => app.promoteFull());
  checkFinished(app);
}
