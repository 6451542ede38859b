import { aBudgetRider, pipelineSpec, serviceSpec } from '../../test/support/numaflow/manifests.ts';
import { readConfig } from './config.ts';
import { asPipelineRollout, asServiceRollout } from './validate.ts';

const config = await readConfig({ get: async () => undefined, list: async () => [] } as any, 'streams');

const stored = (spec: object, name = 'a') => JSON.parse(JSON.stringify({ metadata: { name }, spec }));
const refusal = (message: string) => ({ reason: 'InvalidSpec', message: expect.stringContaining(message) });
const rider = (changes: object) => ({ definition: { ...aBudgetRider(1).definition, ...changes } });

describe('an ISBServiceRollout', () => {
  it('may override the schedule', () => {
    const { intent } = asServiceRollout(stored(serviceSpec({ schedule: '5,0,0,2' })), config);
    expect(intent?.schedule).toMatchObject({ delay: 5, interval: 2 });
  });

  it.each([
    ['spec.strategy.progressive.assessmentSchedule: must be four', serviceSpec({ schedule: '1m,0,0,10' })],
    ['spec.interStepBufferService.spec: needs jetstream or redis', { interStepBufferService: { spec: {} } }],
    ['spec.interStepBufferService.spec.jetstream.version: ', serviceSpec({ version: 2.1 as any })],
    [
      "upgrade-state is the controller's to set",
      serviceSpec({ labels: { 'numaplane.numaproj.io/upgrade-state': 'trial' } }),
    ],
    ['spec.riders[0].definition.metadata.name: required', serviceSpec({ riders: [rider({ metadata: {} })] })],
    [
      'group=,kind=Secret is not in permittedRiders',
      serviceSpec({ riders: [rider({ apiVersion: 'v1', kind: 'Secret' })] }),
    ],
    [
      'spec.riders[1].definition: another PodDisruptionBudget is named extra',
      serviceSpec({ riders: [rider({}), rider({})] }),
    ],
  ])('is refused with "%s"', (message, spec) => {
    expect(asServiceRollout(stored(spec), config).problem).toEqual(refusal(message));
  });

  it("needs a name that leaves room for a child's number", () => {
    const problemOf = (length: number) =>
      asServiceRollout(stored(serviceSpec({}), 'a'.repeat(length)), config).problem;
    expect([problemOf(40), problemOf(41)]).toEqual([
      undefined,
      refusal('metadata.name: over the limit of 40'),
    ]);
  });
});

describe('a PipelineRollout', () => {
  const withVertices = (...vertices: object[]) => ({ pipeline: { spec: { vertices } } });

  it.each([
    ['spec.riders: not supported', { riders: [aBudgetRider(1)] }],
    [
      'spec.strategy.analysis: not supported',
      { strategy: { analysis: { templates: [{ templateName: 'errors' }] } } },
    ],
    ['spec.strategy.recycleStrategy.scaleFactor: ', { strategy: { recycleStrategy: { scaleFactor: 0 } } }],
    ['no trial can pass', pipelineSpec({ schedule: '0,10,60,1' })],
    ['spec.pipeline.spec.vertices: two have the same name', withVertices({ name: 'in' }, { name: 'in' })],
    ['spec.pipeline.spec.vertices[0].scale.min: ', withVertices({ name: 'in', scale: { min: -1 } })],
    ['spec.pipeline.spec.interStepBufferServiceName: ', pipelineSpec({ service: '../secrets' })],
  ])('is refused with "%s"', (message, changes) => {
    expect(asPipelineRollout(stored({ ...pipelineSpec({}), ...changes }), config).problem).toEqual(
      refusal(message),
    );
  });
});
