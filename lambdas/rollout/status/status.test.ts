import type { App } from '../../../test/simulation/rollout/app.ts';
import {
  anUpdate,
  aRollout,
  aWorld,
  canary,
  command,
  deploy,
  edit,
  follow,
  pause,
  wait,
  weight,
} from '../../../test/simulation/rollout/scenario.ts';

const conditions = ({ status }: App) =>
  Object.fromEntries(status.conditions.map((each: any) => [each.type, `${each.status} ${each.reason}`]));

describe('the status of an update with one pause', () => {
  const strategy = canary([weight(25), pause()]);

  it('goes through its phases, with an Event for each turn', async () => {
    const app = await aRollout(strategy);
    const phases = follow(app, () => app.status.phase);
    await deploy(app, 'v2');
    await command(app, 'promote');

    expect(phases).toEqual(['Healthy', 'Progressing', 'Paused', 'Progressing', 'Healthy']);
    expect(app.events('RolloutStepCompleted')).toEqual([
      'Step 1/2 completed (setWeight: 25)',
      'Step 2/2 completed (pause)',
    ]);
    const reasons = ['RolloutNotCompleted', 'RolloutPaused', 'RolloutResumed', 'RolloutCompleted'];
    expect(reasons.map((reason) => app.events(reason).length)).toEqual([1, 1, 1, 2]);
  });

  it('is paused, but not as an update, when spec.paused is set between updates', async () => {
    const app = await aRollout(strategy);
    await edit(app, { paused: true });
    expect(app.status.phase).toBe('Paused');
    expect(conditions(app)).toMatchObject({
      Paused: 'True RolloutPaused',
      Progressing: 'True NewReplicaSetAvailable',
    });
  });

  it('has the conditions and counts that clients read', async () => {
    const app = await anUpdate(strategy);
    expect(app.status).toMatchObject({
      replicas: 4,
      updatedReplicas: 1,
      availableReplicas: 4,
      selector: 'app=web',
    });
    expect(conditions(app)).toEqual({
      Progressing: 'Unknown RolloutPaused',
      Available: 'True AvailableReason',
      Completed: 'False RolloutCompleted',
      Healthy: 'False RolloutHealthy',
      Paused: 'True RolloutPaused',
    });
    await command(app, 'promote');
    expect(conditions(app)).toEqual({
      Progressing: 'True NewReplicaSetAvailable',
      Available: 'True AvailableReason',
      Completed: 'True RolloutCompleted',
      Healthy: 'True RolloutHealthy',
      Paused: 'False RolloutPaused',
    });
  });

  it("mirrors a ReplicaSet's failure to create pods", async () => {
    const app = await aRollout(strategy);
    await deploy(app, 'forbidden');
    expect(conditions(app).ReplicaFailure).toBe('True FailedCreate');
    await deploy(app, 'v2');
    expect(conditions(app).ReplicaFailure).toBeUndefined();
  });

  it('names an invalid field, and follows the replica count until it is mended', async () => {
    const app = await aRollout(strategy);
    await edit(app, { replicas: 6, strategy: canary([weight(101)]) });
    expect(app.status).toMatchObject({
      phase: 'Degraded',
      message: expect.stringContaining('steps[0].setWeight'),
    });
    expect([app.sizes, app.events('InvalidSpec').length]).toEqual([{ v1: 6 }, 1]);
    await edit(app, { strategy });
    expect(app.status.phase).toBe('Healthy');
  });
});

describe('a progress deadline of one minute', () => {
  async function stalled(spec = {}) {
    const app = await aRollout(canary([weight(25), pause()]), { progressDeadlineSeconds: 60, ...spec });
    app.world.workloads.stall(100);
    await deploy(app, 'v2');
    return app;
  }

  it('marks a stuck update as degraded, until it moves again', async () => {
    const app = await stalled();
    await wait(app, 50);
    expect(app.status.phase).toBe('Progressing');
    await wait(app, 10);
    expect([app.status.phase, app.events('ProgressDeadlineExceeded').length]).toEqual(['Degraded', 1]);
    await wait(app, 40);
    expect(app.status.phase).toBe('Paused');
  });

  it('aborts it if asked to', async () => {
    const app = await stalled({ progressDeadlineAbort: true });
    await wait(app, 60);
    expect(app.status).toMatchObject({
      abort: true,
      message: expect.stringContaining('no progress for 60 seconds'),
    });
    expect(app.sizes).toEqual({ v1: 4 });
  });

  it.each([59, 120])(
    'does not count %i seconds for which Towpath was down, after any write',
    async (seconds) => {
      for (let write = 1; write <= 8; write++) {
        const spec = { progressDeadlineSeconds: 60, progressDeadlineAbort: true };
        const app = await aRollout(canary([weight(25), pause()]), spec, aWorld({}, { replicaSetSync: 4000 }));
        await wait(app, 30);
        app.world.crashAfterWrite(write, seconds);
        app.setImage('v2');
        await wait(app, 200);
        expect([write, app.status.phase]).toEqual([write, 'Paused']);
      }
    },
  );

  it('does not count a pause', async () => {
    const app = await anUpdate(canary([weight(25), pause('1h')]), {
      progressDeadlineSeconds: 60,
      progressDeadlineAbort: true,
    });
    await wait(app, 3600);
    expect([app.stable, app.events('RolloutAborted')]).toEqual(['v2', []]);
  });
});
