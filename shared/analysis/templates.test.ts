import { jobMetric, webMetric } from '../../test/support/analysis.ts';
import { argoLabels } from '../api/argo/names.ts';
import { readTemplates, runSpecFor } from './templates.ts';

const including = (...names: string[]) =>
  names.map((name) => ({ templateName: name, clusterScope: name.startsWith('cluster') }));
const measuring = (name: string, rest = {}) => ({ metrics: [webMetric({ name })], ...rest });

/** Builds a run from the template `top`. Those whose names begin with "cluster" are cluster-scoped. */
async function build(specs: Record<string, object>, request = {}, labels = {}): Promise<any> {
  const get = async ({ name, namespace, kind }) =>
    specs[name] && kind.namespaced !== name.startsWith('cluster')
      ? { metadata: { name, namespace, labels }, spec: specs[name] }
      : undefined;
  const refs = including('top');
  const templates = await readTemplates({ get } as any, {}, 'shop', refs);
  return runSpecFor({ namespace: 'shop', refs, args: [], ...request }, templates);
}

const secret = { name: 'token', valueFrom: { secretKeyRef: { name: 'api', key: 'token' } } };
const chain = (length: number) =>
  Object.fromEntries(
    Array.from({ length }, (_, n) => [
      n ? `t${n}` : 'top',
      n === length - 1 ? measuring('last') : { templates: including(`t${n + 1}`) },
    ]),
  );
const withMetric = (fields: object, rest = {}) => ({ top: { metrics: [webMetric(fields)], ...rest } });

describe('a run made from templates', () => {
  it('has the metrics of each template once, namespaced ones first', async () => {
    const { value } = await build(
      {
        top: measuring('a', { templates: including('cluster-x', 'b') }),
        'cluster-x': measuring('x', { templates: including('b'), dryRun: [{ metricName: 'x' }] }),
        b: measuring('b'),
      },
      { dryRun: [{ metricName: 'a' }], ttlStrategy: { secondsAfterSuccess: 1 } },
    );
    expect(value.metrics.map(({ name }) => name)).toEqual(['a', 'b', 'x']);
    expect(value).toMatchObject({
      dryRun: [{ metricName: 'a' }, { metricName: 'x' }],
      ttlStrategy: { secondsAfterSuccess: 1 },
    });
  });

  it("takes the caller's arguments over defaults, drops undeclared ones, and leaves placeholders", async () => {
    const top = {
      metrics: [webMetric({ count: '{{args.n}}' })],
      templates: including('b'),
      args: [{ name: 'n', value: '9' }, { name: 'd' }, secret],
    };
    const b = { args: [{ name: 'd', value: '' }, { name: 'token' }] };
    const { value } = await build(
      { top, b },
      {
        args: [
          { name: 'n', value: '1' },
          { name: 'extra', value: 'x' },
        ],
      },
    );
    expect(value).toEqual({
      metrics: top.metrics,
      args: [{ name: 'n', value: '1' }, { name: 'd', value: '' }, secret],
    });
  });

  it('nests ten deep', async () => expect((await build(chain(10))).ok).toBe(true));

  it("does not see another instance's templates", async () => {
    expect((await build({ top: measuring('a') }, {}, { [argoLabels.instanceId]: 'blue' })).problem).toBe(
      "AnalysisTemplate 'top' not found",
    );
  });

  it.each([
    ["AnalysisTemplate '' not found", { top: { templates: [{}] } }],
    ["ClusterAnalysisTemplate 'cluster-x' not found", { top: { templates: including('cluster-x') } }],
    [
      "'top' > AnalysisTemplate 'b' > AnalysisTemplate 'top'",
      { top: { templates: including('b') }, b: { templates: including('top') } },
    ],
    ['nested more than 10 deep', chain(11)],
    ['at most 100 templates', { top: { templates: including(...Object.keys(chain(102)).slice(1)) } }],
    ["'top' is invalid: spec.metrics: ", { top: { metrics: 1 } }],
    ['metrics: there are none', { top: {} }],
    ['over the limit of 50', { top: { metrics: Array(51).fill(webMetric()) } }],
    ['two metrics are named "a"', { top: measuring('a', { templates: including('b') }), b: measuring('a') }],
    ['args.n was not resolved', withMetric({}, { args: [{ name: 'n' }] })],
    [
      'args.n has different defaults',
      {
        top: measuring('a', { args: [{ name: 'n', value: '1' }], templates: including('b') }),
        b: { args: [{ name: 'n', value: '2' }] },
      },
    ],
    ['dryRun: "nothing" matches no metric', withMetric({}, { dryRun: [{ metricName: 'nothing' }] })],
    [
      'is not a regular expression',
      withMetric({}, { measurementRetention: [{ metricName: '(', limit: 1 }] }),
    ],
    [
      'failureLimit: must be -1 or more, but is -2',
      withMetric({ failureLimit: '{{args.n}}' }, { args: [{ name: 'n', value: '-2' }] }),
    ],
    ['consecutiveErrorLimit: must be 0 or more', withMetric({ consecutiveErrorLimit: -2 })],
    ['-1 needs a consecutiveSuccessLimit', withMetric({ failureLimit: -1 })],
    ['2 measurements need an interval', withMetric({ count: 2 })],
    ['less than failureLimit plus', withMetric({ count: 1, failureLimit: 2 })],
    ['less than inconclusiveLimit', withMetric({ count: 1, inconclusiveLimit: 2 })],
    ['needs exactly one, and has none', withMetric({ provider: {} })],
    ['only a provider or a condition can take', withMetric({ name: '{{args.token}}' }, { args: [secret] })],
    ['a Job can take only in', withMetric(jobMetric('a', { image: '{{args.token}}' }), { args: [secret] })],
  ])('is refused with: %s', async (problem, specs) => {
    expect((await build(specs)).problem).toContain(problem);
  });
});
