import { answering, measured, useServers } from '../../../test/support/providers.ts';
import { providerMetadata, providerProblem, providerWarning } from './index.ts';

const serve = useServers();
const alarm = (config: unknown) => ({ plugin: { 'towpath.dev/cloudwatch-alarm': config } });
const MANAGED = 'https://aps-workspaces.eu-west-1.amazonaws.com/workspaces/ws-1';
const scope = { scope: 'a', region: 'b', step: 60 };

it.each<[object, string]>([
  [{}, 'no provider is given'],
  [{ web: { url: 'u' }, job: { spec: {} } }, 'give one provider, not web and job'],
  [{ plugin: { 'argoproj-labs/sample': {} } }, 'the metric plugin "argoproj-labs/sample" is not available'],
  [{ plugin: { constructor: {} } }, 'the metric plugin "constructor" is not available'],
  [{ prometheus: {} }, 'prometheus: query is required'],
  [{ prometheus: { query: 'up', timeout: -1 } }, 'timeout must not be negative'],
  [
    { prometheus: { address: MANAGED, query: 'up', authentication: { sigv4: { profile: 'p' } } } },
    'sigv4.profile',
  ],
  [{ web: { url: 'u', authentication: { oauth2: { tokenUrl: 't' } } } }, 'needs tokenUrl, clientId and'],
  [{ web: { url: 'u', authentication: { basicAuth: { username: 'me' } } } }, 'needs username and password'],
  [{ web: { url: 'u', body: 'b' } }, 'a body needs method POST or PUT'],
  [{ web: { url: 'u', method: 'PUT', body: 'b', jsonBody: {} } }, 'not both'],
  [{ datadog: {} }, 'give query or queries'],
  [{ datadog: { queries: { a: 'x' } } }, 'need apiVersion v2'],
  [{ datadog: { apiVersion: 'v2', queries: { a: 'x', b: 'y' } } }, 'several queries need a formula'],
  [{ datadog: { query: 'x', secretRef: { namespaced: true } } }, 'needs a name'],
  [{ graphite: { query: 'x' } }, 'graphite: address is required'],
  [{ cloudWatch: { metricDataQueries: [] } }, 'needs 1 to 500 queries'],
  [{ kayenta: { scopes: [{ name: 's', controlScope: scope, experimentScope: scope }] } }, 'needs a start'],
  [alarm({ alarmNames: [] }), 'towpath.dev/cloudwatch-alarm: alarmNames: Too small'],
  [alarm({ alarmNames: ['a'], alarms: [] }), 'alarms: unknown field'],
])('%j has a problem: %s', (provider, problem) => {
  expect(providerProblem({ name: 'm', provider })).toContain(problem);
});

const signing = { query: 'up', authentication: { sigv4: { region: 'eu-west-1' } } };

it.each<[object, RegExp]>([
  [
    { prometheus: { ...signing, address: 'http://proxy.example' } },
    /^prometheus: authentication.sigv4 has no effect/,
  ],
  [{ prometheus: { ...signing, address: MANAGED } }, /^$/],
  [{ web: { url: 'u', authentication: signing.authentication } }, /sigv4 has no effect/],
  [{ web: { url: 'u', jsonPath: '{$.a}{$.b}' } }, /jsonPath: \{\$.b\} has no effect/],
  [{ web: { url: 'u', jsonPath: '{range .a[*]}{.b}{end}' } }, /^$/],
])('%j has no problem, and the warning %s', (provider, warning) => {
  expect(providerProblem({ name: 'm', provider })).toBeUndefined();
  expect(providerWarning({ name: 'm', provider }) ?? '').toMatch(warning);
});

it('finds no problem with a Job', () => {
  expect(providerProblem({ name: 'm', provider: { job: { spec: {} } } })).toBeUndefined();
});

it('does not let an alarm metric ignore its conditions', () => {
  const metric = { name: 'm', successCondition: 'true', provider: alarm({ alarmNames: ['a'] }) };
  expect(providerProblem(metric)).toContain("remove the metric's conditions");
});

it("gives the query under Argo's metadata keys", () => {
  const of = (provider: object) => providerMetadata({ name: 'm', provider });
  expect(of({ prometheus: { query: 'up' } })).toEqual({ ResolvedPrometheusQuery: 'up' });
  expect(of({ newRelic: { query: 'SELECT' } })).toEqual({ ResolvedNewRelicQuery: 'SELECT' });
  expect(of({ web: { url: 'u' } })).toBeUndefined();
});

describe('a credential that the server repeats', () => {
  const measureAt = (url: string) =>
    measured(
      { provider: { newRelic: { query: 'q' } } },
      {
        secrets: {
          'argo-rollouts/newrelic': {
            'personal-api-key': 'NRAK-1\n',
            'account-id': '1',
            'base-url-nerdgraph': url,
          },
        },
      },
    );

  it('is masked in an error, which has no cause', async () => {
    const { url } = await serve(answering(401, 'bad key NRAK-1'));
    const error = await measureAt(url).catch((thrown) => thrown);
    expect([error.message, error.cause]).toEqual(['New Relic answered 401: bad key *****', undefined]);
  });

  it('is not cut in half by a limit on length', async () => {
    const { url } = await serve(answering(401, 'NRAK-1'.repeat(200)));
    await expect(measureAt(url)).rejects.toThrow(/401: a message of 1200 characters$/);
  });

  it('is masked in the result and the value', async () => {
    const results = [{ 'NRAK-1': ['key NRAK-1'] }];
    const { url } = await serve(() => ({ data: { actor: { account: { nrql: { results } } } } }));
    expect(await measureAt(url)).toMatchObject({
      result: { '*****': ['key *****'] },
      value: '{"*****":["key *****"]}',
    });
  });
});
