import { measured, useServers } from '../../../test/support/providers.ts';

const serve = useServers();
const query = `FROM Transaction SELECT count(*) WHERE appName = 'a"} b'`;
const rows = (results: unknown) => ({ data: { actor: { account: { nrql: { results } } } } });

async function newRelic(reply: object, successCondition?: string) {
  const { url, requests } = await serve(() => reply);
  const secrets = {
    'argo-rollouts/team': { 'personal-api-key': 'NRAK', 'account-id': '42', 'base-url-nerdgraph': url },
  };
  const provider = { newRelic: { query, profile: 'team' } };
  return { ...(await measured({ successCondition, provider }, { secrets })), requests };
}

it('sends the NRQL as a variable, and gives one row as a map', async () => {
  const { requests, ...reading } = await newRelic(rows([{ count: 7 }]), 'result.count == 7');
  expect(reading).toMatchObject({ phase: 'Successful', value: '{"count":7}' });
  expect(requests[0].headers['api-key']).toBe('NRAK');
  expect(JSON.parse(requests[0].body).variables).toEqual({ account: 42, nrql: query, timeout: 5 });
});

it('gives several rows as a list', async () => {
  expect(await newRelic(rows([{ n: 1 }, { n: 2 }]), 'result[1].n == 2')).toMatchObject({
    phase: 'Successful',
  });
});

it('does not pass a row of nulls when there is no condition', async () => {
  expect(await newRelic(rows([{ average: null }]))).toMatchObject({ phase: 'Inconclusive' });
});

it.each([
  [rows([]), 'returned no data'],
  [rows([{}]), 'returned no data'],
  [
    { data: { actor: { account: { nrql: null } } }, errors: [{ message: 'NRQL Syntax Error' }] },
    'NRQL Syntax Error',
  ],
])('is an error for %j', (reply, message) => expect(newRelic(reply)).rejects.toThrow(message));
