import { readFileSync } from 'node:fs';
import { numaflowKinds } from '../../shared/api/numaplane/kinds.ts';
import { namespacedKind } from '../../shared/kube/kinds.ts';
import { aSimulatedStream } from '../../test/simulation/isbservice/scenario.ts';
import type { Habits } from '../../test/simulation/isbservice/server.ts';

// Each file is a namespace as the planner of commit 900c699 left it, in the simulation.

function opening(file: string, habits?: Habits) {
  const lines = readFileSync(`test/simulation/isbservice/first-release/${file}.jsonl`, 'utf8');
  const times = lines.match(/\d{4}-\d\d-\d\dT[\d:]+Z/g)!.map((time) => Date.parse(time));
  const simulated = aSimulatedStream(undefined, habits, ({ store, clock }) => {
    clock.advanceTo(Math.max(...times));
    const admit = store.admit.bind(store);
    store.admit = (_, object) => object;
    for (const object of lines
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)))
      store.create(namespacedKind(object.apiVersion, object.kind), object);
    store.admit = admit;
  });
  const moves = () =>
    simulated.world.writes.filter((write) => !('subresource' in write)).map(({ reason }) => reason);
  return { ...simulated, moves };
}

describe('what the first release stored', () => {
  it('at rest gets no write', async () => {
    const { world, stream } = opening('at-rest');
    await world.comeToRest();
    expect(world.lastPlan).toBeDefined();
    expect(world.writes).toEqual([]);
    expect(await stream.summary()).toEqual(['promoted service 2', 'promoted v1 on 2']);
  });

  it('at rest starts no rollout when the CRDs gain defaults', async () => {
    const { world, moves } = opening('at-rest', 'defaults');
    for (const kind of [numaflowKinds.service, numaflowKinds.pipeline])
      world.store.update(kind, world.store.all(kind)[0]);
    await world.comeToRest();
    expect(moves()).toEqual(['note how buffer-1 was stored', 'note how orders-1 was stored']);
  });

  it.each([
    ['on-trial', 'buffer-1', 'orders-1', '2'],
    ['reduce-split', 'buffer-1', 'orders-1', '2'],
    ['draining', 'buffer-1', 'orders-1', '2'],
    ['pausing', 'buffer-0', 'orders-0', '2'],
    ['recreating', 'buffer-1', 'orders-1', '1'],
  ])('while %s ends that upgrade, and starts no other', async (file, service, pipeline, version) => {
    const { world, stream } = opening(file);
    await world.comeToRest();
    expect(await stream.summary()).toEqual([`promoted service ${version}`, `promoted v1 on ${version}`]);
    expect(await stream.names(numaflowKinds.service)).toEqual([service]);
    expect(await stream.pods()).toEqual({ [pipeline]: 2 });
    expect(await stream.events('UpgradeStarted')).toEqual([]);
    for (const name of ['buffer', 'orders']) await stream.reports(name, { phase: 'Deployed' });
  });

  it('with a reduce vertex split gives each partition its pod at once', async () => {
    const { world, stream } = opening('reduce-split');
    expect(await stream.pods()).toEqual({ 'orders-0': 1, 'orders-1': 1 });
    await world.run(3);
    expect(await stream.pods()).toEqual({ 'orders-0': 2, 'orders-1': 2 });
  });

  it('while recreating an undrained service waits for the word of its user', async () => {
    const { stream } = opening('recreating-undrained');
    await stream.warns('orders', 'NotDrained', /orders-0 may hold data/);
    await stream.allowDataLoss();
    await stream.has('promoted service 1', 'promoted stuck on 1');
    expect(await stream.names(numaflowKinds.service)).toEqual(['buffer-1']);
  });
});
