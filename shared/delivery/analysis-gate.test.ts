import { second, webMetric } from '../../test/support/analysis.ts';
import { readTemplates } from '../analysis/templates.ts';
import { argoKinds } from '../api/argo/kinds.ts';
import { KubeError } from '../kube/errors.ts';
import { endRuns, isUpToDate, startRun, verdictOn } from './analysis-gate.ts';

const good = { name: 'rate', count: 1, successful: 1 };
const aRun = (metricResults: object[], spec = {}, phase = 'Successful'): any => ({
  metadata: { name: 'check' },
  spec: { metrics: [webMetric()], ...spec },
  status: { phase, metricResults, startedAt: second(0).toISOString() },
});
const withTrial = { metrics: [webMetric(), webMetric({ name: 'new' })], dryRun: [{ metricName: 'new' }] };
const tooStrict = { metrics: [webMetric({ name: 'rate', url: '{{args.secret}}' })] };

describe('a run that is stored as Successful', () => {
  it.each([
    ['a good measurement', aRun([{ ...good, count: 3, failed: 2 }])],
    ['a dry-run metric that failed', aRun([good, { name: 'new', failed: 1, dryRun: true }], withTrial)],
    ['only dry-run metrics', aRun([], { dryRun: [{ metricName: '.*' }] })],
    ['a spec that only Argo takes', aRun([good], tooStrict)],
  ])('passes with %s', (_, run) => expect(verdictOn(run).phase).toBe('Successful'));

  it.each([
    ['no result', aRun([])],
    ['only failures', aRun([{ name: 'rate', count: 2, failed: 2 }])],
    ['only errors', aRun([{ name: 'rate', error: 3 }])],
    ['a second metric that never measured', aRun([good], { metrics: withTrial.metrics })],
    ['a success only in a dry-run metric', aRun([{ ...good, name: 'new', dryRun: true }], withTrial)],
    ['an early end', aRun([good], { terminate: true })],
    ['a spec that only Argo takes, and no result', aRun([], tooStrict)],
  ])('is Inconclusive with %s', (_, run) => expect(verdictOn(run).phase).toBe('Inconclusive'));
});

it('does not wait for a dry-run metric, and does for one that errs', () => {
  const measured = (fields = {}) => [
    { ...good, measurements: [{ phase: 'Successful', finishedAt: second(0).toISOString() }], ...fields },
  ];
  expect(isUpToDate(aRun(measured(), withTrial, 'Running'), second(1))).toBe(true);
  expect(isUpToDate(aRun(measured({ consecutiveError: 1 }), withTrial, 'Running'), second(1))).toBe(false);
});

const newRun: any = {
  metadata: { name: 'check' },
  owner: [argoKinds.rollout, { metadata: { name: 'web' } }],
};
const request = { namespace: 'shop', refs: [{ templateName: 'health' }], args: [] };

it("warns the owner of a template's unknown field", async () => {
  const reads: any = { get: async () => ({ metadata: {}, spec: { metrics: [webMetric({ next: 1 })] } }) };
  const templates = await readTemplates(reads, {}, 'shop', request.refs);
  const message = expect.stringContaining("'health': spec.metrics[0].next: unknown field");
  expect(startRun(request, templates, newRun)).toMatchObject({
    value: [{ op: 'create', events: [{ about: { name: 'web' }, type: 'Warning', message }] }],
  });
});

it('takes a template that cannot be read for a passing fault, not for a missing one', async () => {
  const reads: any = { get: () => Promise.reject(new KubeError(503, 'try later')) };
  const templates = await readTemplates(reads, {}, 'shop', request.refs);
  expect(startRun(request, templates, newRun)).toEqual({
    ok: false,
    problem: expect.stringMatching(/'health' could not be read: .*try later/),
    mayPass: true,
  });
});

it('ends only the runs that are neither wanted, finished nor ending', () => {
  const named = (name: string, phase: string, spec = {}) => ({
    ...aRun([], spec, phase),
    metadata: { name },
  });
  const runs = [
    named('wanted', 'Running'),
    named('idle', 'Running'),
    named('done', 'Failed'),
    named('ending', 'Running', { terminate: true }),
  ];
  expect(endRuns(runs, ['wanted']).map(({ target }) => target.name)).toEqual(['idle']);
});
