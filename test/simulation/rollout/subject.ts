import { rolloutController } from '../../../lambdas/rollout/controller.ts';
import { observe } from '../../../lambdas/service/observe.ts';
import { plan } from '../../../lambdas/service/plan.ts';
import { rollout } from '../../../shared/catalog/rollout.ts';
import { service } from '../../../shared/catalog/service.ts';
import type { Controller } from '../../../shared/plan/controller.ts';
import { anEntry } from '../../support/intake.ts';
import type { Subject } from '../explore.ts';
import { canRun, imageOf } from '../model/workloads.ts';
import { demand, type Installed, type World } from '../model/world.ts';
import { App, type AppSpec } from './app.ts';
import { CapacityMonitor } from './capacity.ts';
import { CommandMonitor } from './commands.ts';
import { stepsOf } from './contract.ts';
import { proxiesOf } from './data-plane.ts';
import { type Action, actions, type Setup, setups, withServedSteps } from './histories.ts';
import { HASH, via } from './manifests.ts';
import { checkCare, checkFinished, checkRest } from './rest.ts';
import { Troubles } from './troubles.ts';

export const installRollout = (overrides: Partial<Controller<any, any, any>>): Installed[] => [
  { entry: rollout, controller: { ...rolloutController, ...overrides } },
];

export function monitoredApp(world: World, spec: AppSpec): App {
  const app = new App(world, spec);
  world.monitors.push(new CapacityMonitor(app), new CommandMonitor(app));
  return app;
}

/** With the controller that releases Services, and with RolloutBlocks in use. */
export function installAll(world: World, overrides = {}): Installed[] {
  world.settings.queues = { release: '' };
  return [
    ...installRollout(overrides),
    { entry: service, controller: { observe, plan } },
    { entry: anEntry('release', []), controller: undefined as any },
  ];
}

const apps = new WeakMap<World, App>();

export const rolloutSubject: Subject<Setup, Action> = {
  name: 'rollout',
  install: (world) => installAll(world, { perform: askLoadBalancer(world) }),
  setups,
  actions,
  async begin(world, { spec, updateTo, verifyTargetGroups, endsInAbort }) {
    world.settings.verifyTargetGroups = verifyTargetGroups;
    const app = monitoredApp(world, spec);
    const troubles = new Troubles(app);
    apps.set(world, app);
    if (updateTo) {
      await world.run(60);
      world.note(JSON.stringify({ image: updateTo }));
      app.setImage(updateTo);
    }
    return {
      act: (action) => act(app, troubles, action),
      async finish() {
        if (endsInAbort) await abortAtOnce(app, troubles);
        if (troubles.areAny) await restInTrouble(app, troubles);
        await finish(app);
      },
    };
  },
};

/** AWS confirms anything once the load balancer has caught up. */
const askLoadBalancer = (world: World) => async () => ({
  verified: apps.get(world)!.proxies.get('alb')?.hasCaughtUp ?? true,
  message: 'as the model has it',
});

function act(app: App, troubles: Troubles, action: Action): void {
  const { workloads } = app.world;
  const { canary } = troubles.intended;
  if (typeof action === 'string') app[action]();
  else if ('image' in action) app.setImage(action.image);
  else if ('restartIn' in action) app.restart(action.restartIn);
  else if ('stallPods' in action) workloads.stall(action.stallPods);
  else if ('disruptionBudget' in action) workloads.minReady = action.disruptionBudget;
  else if ('overwriteRouters' in action) app.overwriteRouters(action.overwriteRouters);
  else if ('trouble' in action) troubles.cause(action.trouble);
  else if ('strategy' in action) troubles.intended = action.strategy;
  else if ('losePod' in action) {
    const pods = app.pods();
    if (pods.length > 0) workloads.lose(pods[action.losePod % pods.length], action.unreadyFor);
  } else if ('steps' in action) {
    if (canary) troubles.intended = { canary: { ...canary, ...action } };
  } else if ('wiring' in action) {
    if (canary) troubles.intended = { canary: rewired(canary, action.wiring) };
  } else app.edit(action);
}

const rewired = ({ steps, dynamicStableScale }: any, wiring: keyof typeof via | 'none') =>
  withServedSteps(wiring === 'none' ? { steps } : { steps, dynamicStableScale, ...via[wiring] });

/** Whether the routes or selectors in use cannot be read, or were rewritten for a strategy that is not in force. */
const isBlind = (app: App, { unreadable }: Troubles) =>
  app.isAheadOfStrategy ||
  unreadable === 'Service' ||
  (unreadable === 'VirtualService' && proxiesOf(app.strategy).includes('istio')) ||
  (unreadable === 'Ingress' && proxiesOf(app.strategy).includes('alb'));

/** Where stable has its pods, an abort takes the canary's weight as soon as it is seen, whatever else is wrong. */
async function abortAtOnce(app: App, troubles: Troubles): Promise<void> {
  const { world } = app;
  // Past the lease of an invocation that has died.
  await world.run(95);
  const { stableRS, currentPodHash, promoteFull } = app.status;
  const stable = app.replicaSets.find(({ metadata }) => metadata.labels[HASH] === stableRS);
  const { replicas } = app.rollout.spec;
  const isWhole = replicas > 0 && stable?.status?.availableReplicas >= replicas;
  world.note('abort');
  app.abort();
  await world.run(5);
  const isRouted = !proxiesOf(app.strategy).includes('kube-proxy');
  if (!isWhole || !isRouted || promoteFull || stableRS === currentPodHash || isBlind(app, troubles)) return;
  const left = app.routes.find(({ shares }) => shares.has(currentPodHash));
  demand(!left, 'No command is lost', () => `5 s after an abort, ${left!.name} still uses the canary`);
}

async function restInTrouble(app: App, troubles: Troubles): Promise<void> {
  // Nothing announces that reads have begun to fail.
  if (troubles.unreadable) await app.world.resync();
  await app.world.comeToRest();
  if (!isBlind(app, troubles)) checkCare(app);
  app.world.note('mend');
  troubles.mend();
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
