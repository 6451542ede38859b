import fc from 'fast-check';
import { isbserviceController } from '../../../lambdas/isbservice/controller.ts';
import { blockWatch } from '../../../shared/catalog/blocks.ts';
import { isbservice } from '../../../shared/catalog/isbservice.ts';
import { BLOCKS_CONTROLLER } from '../../../shared/delivery/blocks.ts';
import type { PipelineOptions, ServiceOptions, Strategy } from '../../support/numaflow/manifests.ts';
import type { Subject } from '../explore.ts';
import type { Installed, World } from '../model/world.ts';
import { addNumaflow } from './numaflow.ts';
import { Safety } from './safety.ts';
import { addFaults, addHabits, type Fault, type Habits, withFaults } from './server.ts';
import { type Action, User } from './user.ts';

export { NAMESPACE } from './user.ts';

interface Setup {
  strategy: Strategy;
  pipelines: PipelineOptions[];
  lagMs: number;
  first: ServiceOptions;
  habits?: Habits;
}

/** As it is installed beside the controller that keeps RolloutBlocks. */
export function install(world: World): Installed[] {
  world.settings.queues[BLOCKS_CONTROLLER] = '';
  return [
    {
      entry: { ...isbservice, watches: [...isbservice.watches, blockWatch] },
      controller: {
        ...isbserviceController,
        observe: (key, reads, ...rest) =>
          isbserviceController.observe(key, withFaults(world, reads), ...rest),
      },
    },
  ];
}

export function populate(world: World, lagMs: number, habits: Habits = 'none'): void {
  addHabits(world, habits);
  addFaults(world);
  addNumaflow(world, lagMs);
  world.monitors.push(new Safety(world));
}

const { boolean, constantFrom, oneof, record } = fc;
const rarely = constantFrom(false, false, true);

const serviceEdits = oneof(
  { arbitrary: record({ version: constantFrom('2', '2', '1', '3', 'bad', 'slow') }), weight: 3 },
  record({ volume: constantFrom('2Gi', '1Gi', '2Gi', null) }),
  record({ memory: constantFrom('2Gi', '1Gi') }),
);

const pipelineEdits = oneof(
  { arbitrary: record({ image: constantFrom('v2', 'v1', 'bad', 'stuck', 'invalid') }), weight: 4 },
  record({ pods: constantFrom(3, 1) }),
  record({ sink: constantFrom('end', 'out') }),
  record({ service: constantFrom('missing', 'buffer') }),
  record({ paused: boolean() }),
  record({ sourceOff: boolean() }),
  record({ force: boolean() }),
  record({ schedule: constantFrom('soon', '5,60,20,10') }),
);

const answer = constantFrom(403, 503, 'none');
const faults = oneof(
  {
    arbitrary: record({
      on: constantFrom('creations'),
      of: constantFrom('pipeline', 'service', 'budget'),
      answer: constantFrom(403, 503, 'none', 'lost'),
    }),
    weight: 3,
  },
  record({ on: constantFrom('writes'), of: constantFrom('service', 'pipeline', 'vertex'), answer }),
  record({ on: constantFrom('reads'), of: constantFrom('configMap', 'budget'), answer }),
  constantFrom(null),
) as fc.Arbitrary<Fault | null>;

const which = constantFrom('orders', 'orders', 'refunds');

/** An ISBServiceRollout with up to two PipelineRollouts, and a stand-in for Numaflow. */
export const isbserviceSubject: Subject<Setup, Action> = {
  name: 'isbservice',
  install,
  setups: record({
    strategy: constantFrom<Strategy>(
      'pause-and-drain',
      'pause-and-drain',
      'progressive',
      'progressive',
      'no-strategy',
    ),
    pipelines: fc.array(
      record({
        image: constantFrom('v1', 'v1', 'stuck'),
        pods: constantFrom(1, 2),
        shape: constantFrom('map', 'map', 'manual', 'manual', 'reduce', 'ordered', 'partitioned'),
      }),
      {
        maxLength: 2,
      },
    ),
    lagMs: constantFrom(50, 1000, 5000),
    first: serviceEdits,
    habits: constantFrom<Habits>('none', 'defaults', 'webhook'),
  }),
  actions: oneof(
    { arbitrary: record({ service: serviceEdits }), weight: 5 },
    { arbitrary: record({ pipeline: which, edit: pipelineEdits }), weight: 5 },
    record({
      service: oneof(record({ force: boolean() }), record({ schedule: constantFrom('soon', '0,0,0,10') })),
    }),
    record({ pipeline: which, allowDataLoss: boolean() }),
    record({ forcePromote: constantFrom('buffer', 'orders', 'refunds') }),
    record({ remove: constantFrom('orders', 'refunds', 'buffer') }),
    { arbitrary: record({ fault: faults }), weight: 3 },
    record({ serversReady: boolean() }),
    record({ resumeByHand: which }),
    record({ strategy: constantFrom('pause-and-drain', 'progressive', 'misspelt') }),
    record({ block: rarely.map((is) => !is) }),
  ),
  async begin(world, { strategy, pipelines, lagMs, first, habits }) {
    populate(world, lagMs, habits);
    const user = new User(world);
    user.act({ strategy });
    user.act({ service: {} });
    pipelines.forEach((edit, n) => user.act({ pipeline: n === 0 ? 'orders' : 'refunds', edit }));
    await world.run(60);
    user.scaleByHand();
    user.act({ service: first });
    return { act: (action) => user.act(action), finish: () => user.finish() };
  },
};
