import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { analysisRun, jobMetric, specFromExample, webMetric } from '../../support/analysis.ts';
import { serve } from '../../support/http-server.ts';
import { cluster } from './sandbox.ts';

const TOKEN = 'Zq81-never/show+me=4Kx';

let api;
describe('an AnalysisRun', () => {
  beforeAll(async () => {
    api = await serve(({ url, headers }, response) => {
      if (url.startsWith('/health')) return { errorRate: 0.01 };
      if (url.startsWith('/hang')) return undefined;
      if (url.startsWith('/refuse')) response.statusCode = 403;
      return { url, authorization: headers.authorization };
    });
  });
  afterAll(() => api.stop());

  const statusOf = async (name: string) => (await cluster.get(argoKinds.analysisRun, name)).status;
  const ended = (name: string) =>
    cluster.until(`run ${name} has ended`, async () => {
      const status = await statusOf(name);
      return status.completedAt && status;
    });
  const createToken = () =>
    cluster.kubectl('create', 'secret', 'generic', 'health-api', `--from-literal=token=${TOKEN}`);
  const eventFor = (name: string, reason: string) =>
    cluster.until(`run ${name} has the Event ${reason}`, async () =>
      (await cluster.list(kinds.event)).find(
        (event) => event.involvedObject.name === name && event.reason === reason,
      ),
    );

  it('measures the web example at its interval, with its secret and with arguments as text', async () => {
    await createToken();
    await cluster.applyFile('examples/analysis/web-check.yaml');
    await cluster.apply(
      analysisRun('web', specFromExample('web-check', { api: api.url, service: 'a&b c', interval: '1s' })),
    );

    expect(await ended('web')).toMatchObject({
      phase: 'Successful',
      metricResults: [{ count: 3, successful: 3 }],
    });
    const sent = api.requests
      .filter(({ url }) => url.startsWith('/health'))
      .map(({ url, headers }) => [url, headers.authorization]);
    expect(sent).toEqual(Array.from({ length: 3 }, () => ['/health?service=a%26b%20c', `Bearer ${TOKEN}`]));
    await eventFor('web', 'AnalysisRunSuccessful');
  });

  it('keeps a secret that a server sends back out of status, Events and logs', async () => {
    await createToken();
    const echo = (name: string, fields = {}) => {
      const headers = [{ key: 'Authorization', value: 'Bearer {{args.token}}' }];
      const web = { url: `${api.url}/${name}?token={{args.token}}`, headers };
      return webMetric({ name, provider: { web }, consecutiveErrorLimit: 0, ...fields });
    };
    const metrics = [
      echo('value'),
      echo('refuse'),
      echo('condition', { successCondition: 'asInt("{{args.token}}") > 0' }),
    ];
    const args = [{ name: 'token', valueFrom: { secretKeyRef: { name: 'health-api', key: 'token' } } }];
    await cluster.apply(...metrics.map((metric) => analysisRun(metric.name, { metrics: [metric], args })));

    const statuses = await Promise.all(metrics.map(({ name }) => ended(name)));
    await Promise.all(['refuse', 'condition'].map((name) => eventFor(name, 'AnalysisRunError')));
    await cluster.until('the reconcile is logged', () =>
      JSON.stringify(cluster.logs).includes('record the run as Error'),
    );
    expect(statuses.map(({ phase }) => phase)).toEqual(['Successful', 'Error', 'Error']);
    expect(statuses[0].metricResults[0].measurements[0].value).toContain('Bearer *****');
    expect(JSON.stringify([statuses, await cluster.list(kinds.event), cluster.logs])).not.toMatch(
      /Zq81|never.{1,3}show|4Kx/i,
    );
  });

  it('records each measurement as it ends, and ends a run, while another metric hangs', async () => {
    const asking = (name: string, fields = {}) =>
      webMetric({ name, provider: { web: { url: `${api.url}/${name}`, timeoutSeconds: 30 } }, ...fields });
    const failing = asking('value', { successCondition: 'false', interval: '1s', failureLimit: 1 });
    await cluster.apply(analysisRun('uneven', { metrics: [asking('hang'), failing] }));

    // Had the loop waited for the hanging request, its time-out would be on record as an Error.
    expect(await ended('uneven')).toMatchObject({
      phase: 'Failed',
      metricResults: [{ name: 'hang', phase: 'Inconclusive' }, { failed: 2 }],
    });
    expect((await statusOf('uneven')).metricResults[0].measurements).toBeUndefined();
    expect(api.requests.filter(({ url }) => url === '/hang')).toHaveLength(1);
  });

  it('judges Jobs by the real Job controller', async () => {
    const run = (name: string, ...job: object[]) =>
      analysisRun(name, { metrics: [{ ...jobMetric(name, ...job), consecutiveErrorLimit: 0 }] });
    await cluster.applyFile('examples/analysis/smoke-test.yaml');
    await cluster.apply(
      run('failing', { image: 'test:failing' }),
      run('indexed', {}, { completionMode: 'Indexed', completions: 2, parallelism: 2 }),
      run('stuck', { image: 'test:unpullable' }),
      run('deadline', { image: 'test:unpullable' }, { activeDeadlineSeconds: 1 }),
      run('misspelled', {}, { backofLimit: 1 }),
      run('mistyped', {}, { backoffLimit: 'one' }),
      run('invalid', { name: 'Not a name' }),
    );

    const saying = (phase: string, words: string) => ({ phase, message: expect.stringContaining(words) });
    expect(await ended('smoke-test')).toMatchObject({ phase: 'Successful' });
    expect(await ended('indexed')).toMatchObject({ phase: 'Successful' });
    expect(await ended('failing')).toMatchObject(saying('Failed', 'backoff limit'));
    expect(await ended('misspelled')).toMatchObject({ phase: 'Successful' });
    expect(await cluster.list(kinds.event)).toContainEqual(
      expect.objectContaining({
        type: 'Warning',
        message: expect.stringContaining('job.spec.backofLimit: unknown field'),
      }),
    );
    expect(await ended('mistyped')).toMatchObject(saying('Error', 'backoffLimit'));
    expect(await ended('invalid')).toMatchObject(saying('Error', 'Not a name'));
    expect(await ended('deadline')).toMatchObject(saying('Inconclusive', 'before a pod ran'));
    expect(await ended('stuck')).toMatchObject(
      saying('Inconclusive', 'cannot pull the image test:unpullable'),
    );
    await cluster.until(
      'only the finished Jobs are left',
      async () => (await cluster.list(kinds.job)).length === 5,
    );
  });

  it('terminates a run, deletes its Job, and deletes the run when its time is over', async () => {
    const metric = jobMetric('waiting', {}, { suspend: true });
    await cluster.apply(analysisRun('long', { metrics: [metric] }));
    await cluster.until('the Job is being measured', async () => (await statusOf('long')).metricResults);

    await cluster.patch(argoKinds.analysisRun, 'long', { spec: { terminate: true } });
    expect(await ended('long')).toMatchObject({ phase: 'Inconclusive', message: 'Run Terminated' });
    await cluster.until('the Job is gone', async () => (await cluster.list(kinds.job)).length === 0);

    const { completedAt } = await statusOf('long');
    const secondsAfterCompletion = Math.ceil((Date.now() - Date.parse(completedAt)) / 1000) + 2;
    await cluster.patch(argoKinds.analysisRun, 'long', { spec: { ttlStrategy: { secondsAfterCompletion } } });
    await cluster.until('the run is gone', async () => !(await cluster.get(argoKinds.analysisRun, 'long')));
    expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(completedAt) + secondsAfterCompletion * 1000);
  });
});
