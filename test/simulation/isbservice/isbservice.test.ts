import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Strategy } from '../../support/numaflow/manifests.ts';
import { type History, play, type Subject } from '../explore.ts';
import { isbserviceSubject } from './subject.ts';

const historyOf = (strategy: Strategy, first: object, image = 'v1'): History => ({
  setup: { strategy, pipelines: [{ image, pods: 2 }], lagMs: 1000, first },
  timing: { seed: 1, watch: 20, replicaSetSync: 5, podStart: 1 },
  steps: [],
});

it('keeps every promise through 30 random histories of a buffer service', async () => {
  // In a process of its own, since jest's sandbox slows it down.
  const args = ['run', '-s', 'simulate', '--', '--subject', 'isbservice', '--histories', '30'];
  const { stdout } = await promisify(execFile)('npm', args).catch((error) => ({
    stdout: error.stdout + error.stderr,
  }));
  expect(stdout).toMatch(/^30 histories and \d+ writes kept every promise/);
}, 600_000);

it.each<[Strategy, object]>([
  ['pause-and-drain', { version: '2' }],
  ['pause-and-drain', { volume: '2Gi' }],
  ['progressive', { version: '2' }],
])('%s takes %j although invocations die after every write', async (strategy, change) => {
  const subject: Subject = {
    ...isbserviceSubject,
    begin(world, setup) {
      // A child's number is saved before the child is created, so one such pair must get through in the end.
      let numbers = 0;
      const wrote = (write: any) => {
        if (!write.patch?.status?.nameCount || ++numbers % 2 === 1) world.crashAfterWrite(1, 0);
      };
      world.monitors.push({ writing() {}, wrote });
      return isbserviceSubject.begin(world, setup);
    },
  };
  const { world, error } = await play(subject, historyOf(strategy, change));
  expect(error).toBeUndefined();
  const deaths = world.trace.filter((line) => line.endsWith('the invocation dies'));
  expect(deaths.length).toBeGreaterThan(0.8 * world.writes.length);
});

describe('the simulation catches a controller that', () => {
  /** Plays a history with a planner that is shown each pipeline falsely. */
  async function faultOf(history: History, falsify: (pipeline: any) => any) {
    const subject: Subject = {
      ...isbserviceSubject,
      install: (world) =>
        isbserviceSubject.install(world).map(({ entry, controller }) => ({
          entry,
          controller: {
            ...controller,
            plan: (snapshot, ...rest) =>
              controller.plan({ ...snapshot, pipelines: snapshot.pipelines?.flatMap(falsify) }, ...rest),
          },
        })),
    };
    return (await play(subject, history)).error?.message;
  }

  const withStatus = (status: object) => (pipeline: any) =>
    pipeline.spec.lifecycle?.desiredPhase === 'Paused'
      ? { ...pipeline, status: { ...status, observedGeneration: pipeline.metadata.generation } }
      : pipeline;

  it('does not wait for a pipeline to pause', async () => {
    const history = historyOf('pause-and-drain', { version: '2' });
    expect(await faultOf(history, withStatus({ phase: 'Paused' }))).toMatch(
      /^No data-loss change under a running/,
    );
  });

  it('does not wait for a pipeline to drain', async () => {
    const history = historyOf('progressive', { version: '2' }, 'stuck');
    const drained = withStatus({ phase: 'Paused', drainedOnPause: true });
    expect(await faultOf(history, drained)).toMatch(/^No pipeline is deleted undrained/);
  });

  it('overlooks a retired pipeline', async () => {
    const isRetired = ({ metadata }: any) => Object.values(metadata.labels).includes('recyclable');
    const history = historyOf('progressive', { version: '2' });
    expect(await faultOf(history, (pipeline) => (isRetired(pipeline) ? [] : pipeline))).toMatch(
      /^No service in use is deleted/,
    );
  });
});
