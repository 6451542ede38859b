import { readFileSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { renderChart, resolveVersion } from '../../lambdas/release/charts/index.ts';
import { prepareInstall } from '../../lambdas/release/charts/prepare.ts';
import { findHelm } from '../support/charts.ts';
import { serve } from '../support/http-server.ts';
import { portsFor } from '../support/providers.ts';

await findHelm();
const repo = await serve(({ url }, response) =>
  response.end(readFileSync(resolve(process.env.TOWPATH_CORPUS!, 'shipper/charts', basename(url!)))),
);
afterAll(() => repo.stop());

const { settings } = portsFor();
const [release, namespace] = ['web-64acf062-0', 'shop'];
const render = (name: string, version: string): Promise<any> =>
  renderChart(
    {
      chart: { name, version, repoUrl: repo.url },
      values: { replicaCount: 3 },
      releaseName: release,
      namespace,
    },
    settings,
  );

it("resolves a range in Shipper's index", async () => {
  const chart = { name: 'test-nginx', version: '^0.0.1', repoUrl: repo.url };
  expect(await resolveVersion(chart, settings)).toEqual({ ok: true, value: '0.0.2' });
});

it.each([
  ['nginx', '0.0.1', ['Service nginx', `Deployment ${release}-nginx`]],
  ['test-nginx', '0.0.1', ['Service test-nginx-prod', `Deployment ${release}-test-nginx`]],
  ['test-nginx', '0.0.2', ['Service test-nginx-prod', `Deployment ${release}-test-nginx`]],
])('prepares %s %s', async (name, version, titles) => {
  const rendered = await render(name, version);
  expect(rendered).toMatchObject({ ok: true });
  const { value }: any = prepareInstall(rendered.value, { application: 'web', release, namespace });
  expect(value.objects.map(({ object }) => `${object.kind} ${object.metadata.name}`)).toEqual(titles);
  expect(value.replicas).toBe(3);
});

it.each([
  // Despite its name, its template lacks a dot.
  ['broken-image', 'function "Values" not defined'],
  ['invalid-chart-template', 'template "some-nonsense.fullname" not defined'],
])('names the fault in %s', async (name, words) => {
  expect(await render(name, '0.0.1')).toMatchObject({
    reason: 'BrokenChartSpec',
    message: expect.stringContaining(words),
  });
});
