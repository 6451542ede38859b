import { pipelineDefaults, serviceDefaults } from './defaults.ts';
import { riskOf } from './risk.ts';

const child = (spec: object, metadata = {}) => ({ metadata: { name: 'child', ...metadata }, spec });

describe('the risk of a change to a service', () => {
  const jetstream = { version: '1', replicas: 3, persistence: { volumeSize: '1Gi' } };
  const live = child({ jetstream }, { labels: { team: 'a' } });
  const edited = (changes: object) => child({ jetstream: { ...jetstream, ...changes } });

  it.each([
    ['none', 'nothing', edited({})],
    ['none', 'a null', edited({ settings: null })],
    ['plain', 'an unlisted field', edited({ settings: 'x' })],
    ['plain', 'a label', child({ jetstream }, { labels: { team: 'b' } })],
    ['dataLoss', 'the version', edited({ version: '2' })],
    [
      'dataLoss',
      "Numaflow's instance",
      child({ jetstream }, { annotations: { 'numaflow.numaproj.io/instance': '2' } }),
    ],
    ['recreate', 'the replicas', edited({ replicas: 5 })],
    ['recreate', 'a field under persistence', edited({ persistence: { volumeSize: '2Gi' } })],
    ['recreate', 'the removal of persistence', edited({ persistence: undefined })],
    ['recreate', 'the version and the replicas', edited({ version: '2', replicas: 5 })],
    ['recreate', 'the type', child({ redis: { native: { version: '1' } } })],
  ])('is %s for %s', (risk, _, wanted) => {
    expect(riskOf(live, wanted, serviceDefaults.fields)).toBe(risk);
  });
});

describe('a path through a list', () => {
  const pipeline = (...vertices: object[]) => child({ vertices });
  const [a, b] = [{ name: 'a', udf: { image: '1' } }, { name: 'b' }];

  it.each([
    ['dataLoss', 'an image', pipeline({ ...a, udf: { image: '2' } }, b)],
    ['dataLoss', 'a vertex less', pipeline(a)],
    ['dataLoss', 'another order', pipeline(b, a)],
    ['plain', 'a scale', pipeline(a, { ...b, scale: { min: 2 } })],
  ])('finds a risk of %s in %s', (risk, _, wanted) => {
    expect(riskOf(pipeline(a, b), wanted, pipelineDefaults.fields)).toBe(risk);
  });

  it('compares an object only by its presence, unless its subfields are included', () => {
    const riskTo = (udf?: object, includeSubfields?: boolean) =>
      riskOf(pipeline(a), pipeline({ ...a, udf }), {
        progressive: [{ path: 'spec.vertices.udf', includeSubfields }],
      });
    expect([riskTo({ image: '2' }), riskTo({ image: '2' }, true), riskTo()]).toEqual([
      'plain',
      'progressive',
      'progressive',
    ]);
  });
});
