import { jest } from '@jest/globals';
import { chartArchive, serveCharts, sha256 } from '../../../test/support/charts.ts';
import { portsFor, useServers } from '../../../test/support/providers.ts';
import { BRIEFLY_MS } from './cache.ts';
import { renderChart, resolveVersion } from './index.ts';
import { limits } from './limits.ts';

const { settings } = portsFor();
const serve = useServers();
const render = (chart, more = {}): Promise<any> =>
  renderChart({ chart, releaseName: 'web-0', namespace: 'shop', ...more }, settings);
const failure = (reason: string, words: string) => ({
  ok: false,
  reason,
  message: expect.stringContaining(words),
  isPassing: reason !== 'BrokenChartSpec',
});
const imageIn = ({ value }) =>
  value.find(({ kind }) => kind === 'Deployment').spec.template.spec.containers[0].image;
const later = () => jest.spyOn(Date, 'now').mockReturnValue(Date.now() + BRIEFLY_MS);

// The caches last as long as the process, so each test has a repository at an address of its own.
const repositories: Awaited<ReturnType<typeof serveCharts>>[] = [];
let repo: (typeof repositories)[number];
beforeEach(async () => void repositories.push((repo = await serveCharts())));
afterEach(() => jest.restoreAllMocks());
afterAll(() => Promise.all(repositories.map((each) => each.stop())));

it('resolves a range, and sees a version that is published later', async () => {
  const chart = repo.chart('shop', '^1.0');
  expect(await resolveVersion(chart, settings)).toEqual({ ok: true, value: '1.1.0' });
  repo.publish('shop', '1.2.0');
  later();
  expect(await resolveVersion(chart, settings)).toEqual({ ok: true, value: '1.2.0' });
  expect(imageIn(await render(chart))).toBe('registry.example/shop:1.2.0');
});

it('fetches and renders nothing a second time, and fetches nothing for other values', async () => {
  const stamp = 'kind: ConfigMap\napiVersion: v1\nmetadata: {name: n{{ randAlpha 20 | lower }}}';
  const chart = repo.publish('random', '1.0.0', { 'templates/stamp.yaml': stamp });
  const both = async () => [await resolveVersion(chart, settings), await render(chart)];
  const first = await both();
  repo.requests.length = 0;
  later();

  expect(await both()).toEqual(first);
  expect(imageIn(await render(chart, { values: { image: 'other' } }))).toBe('other');
  expect(repo.requests).toEqual([]);
});

it('refuses an archive that is not the one in the index, until that is mended', async () => {
  const original = repo.files.get('/shop-1.0.0.tgz')!;
  repo.files.set('/shop-1.0.0.tgz', chartArchive('shop', '6.6.6'));
  expect(await render(repo.chart())).toEqual(
    failure('ChartFetchFailure', `was published as ${sha256(original)}`),
  );

  repo.files.set('/shop-1.0.0.tgz', original);
  later();
  expect(imageIn(await render(repo.chart()))).toBe('registry.example/shop:1.0.0');
});

it('does not remember an error page as the chart', async () => {
  const chart = repo.publish('plain', '1.0.0', Buffer.from('<html>'), { digest: undefined });
  expect(await render(chart)).toEqual(failure('ChartFetchFailure', 'the archive is not gzip'));
  repo.files.set('/plain-1.0.0.tgz', chartArchive('plain', '1.0.0'));
  later();
  expect((await render(chart)).ok).toBe(true);
});

it.each([
  ['is gone', undefined, 'answered 404'],
  ['turns empty', 'apiVersion: v1\nentries: {}', 'lists no charts'],
])('keeps the last good index when it %s, and says so if that is not enough', async (_, index, cause) => {
  await resolveVersion(repo.chart(), settings);
  repo.files.set('/index.yaml', index!);
  expect(await resolveVersion(repo.chart('shop', '2.x'), settings)).toEqual({ ok: true, value: '2.0.0' });
  expect(await resolveVersion(repo.chart('shop', '3.x'), settings)).toEqual(
    failure('ChartVersionResolutionFailed', cause),
  );
  expect(await render(repo.chart('shop', '3.0.0'))).toEqual(failure('ChartFetchFailure', cause));
});

it("sends the repository's password and query to its own origin alone, and shows neither", async () => {
  const mirror = await serve((_, response) => response.writeHead(403).end());
  repo.publish('mirrored', '1.0.0', {}, { urls: [`${mirror.url}/a.tgz`] });
  const repoUrl = `${repo.url.replace('//', '//me:hunter2@')}/?sig=hunter2`;

  expect((await render({ ...repo.chart(), repoUrl })).ok).toBe(true);
  const authorization = `Basic ${btoa('me:hunter2')}`;
  expect(repo.requests.map(({ url, headers }) => [url, headers.authorization])).toEqual([
    ['/index.yaml?sig=hunter2', authorization],
    ['/shop-1.0.0.tgz?sig=hunter2', authorization],
  ]);

  const refused = await render({ ...repo.chart('mirrored'), repoUrl });
  expect(refused).toEqual(failure('ChartFetchFailure', 'answered 403: the credentials are missing or wrong'));
  expect(refused.message).not.toContain('hunter2');
  expect(mirror.requests.map(({ url, headers }) => [url, headers.authorization])).toEqual([
    ['/a.tgz', undefined],
  ]);
});

it("obeys the operator's allow-list", async () => {
  const strict = portsFor({ settings: { outbound: { allow: ['charts.example'] } } }).settings;
  expect(await resolveVersion(repo.chart(), strict)).toEqual(failure('NoCachedChartRepoIndex', 'allow-list'));
  expect(repo.requests).toEqual([]);
});

it.each([
  [
    { name: 'absent' },
    'ChartVersionResolutionFailed',
    'chart absent 1.0.0: the repository has no chart of that name',
  ],
  [{ name: '__proto__' }, 'ChartVersionResolutionFailed', 'no chart of that name'],
  [{ version: '9.x' }, 'ChartVersionResolutionFailed', 'no published version matches'],
  [{ version: 'newest' }, 'BrokenChartSpec', 'not a version or a range'],
  [{ repoUrl: 'file:///charts' }, 'BrokenChartSpec', 'repoUrl must be an http, https or oci URL'],
  [{ repoUrl: '--repo' }, 'BrokenChartSpec', 'repoUrl must be'],
])('does not resolve %j', async (change, reason, words) => {
  expect(await resolveVersion({ ...repo.chart(), ...change }, settings)).toEqual(failure(reason, words));
});

it.each([
  ['index.yaml answered 404', undefined],
  ['is not a chart index', '<html>'],
  ['is not a chart index', 'entries: {}'],
  ['is not a chart index', '['.repeat(20_000)],
  [`over the limit of ${limits.indexBytes} bytes`, Buffer.alloc(limits.indexBytes + 1)],
])('says of a bad index: %s', async (words, index) => {
  repo.files.set('/index.yaml', index!);
  expect(await resolveVersion(repo.chart(), settings)).toEqual(failure('NoCachedChartRepoIndex', words));
});

it.each([
  ['does not list it', { version: '0.1.0' }],
  ['gives no address', { urls: [] }],
  ['is not an http or https URL', { urls: ['file:///chart.tgz'] }],
  ['absent.tgz answered 404', { urls: ['absent.tgz'] }],
])('says of a bad entry: %s', async (words, entry) => {
  expect(await render(repo.publish('bad', '1.0.0', {}, entry))).toEqual(failure('ChartFetchFailure', words));
});

it('refuses an archive that is too large, as sent or as expanded', async () => {
  const large = repo.publish('large', '1.0.0', Buffer.alloc(limits.archiveBytes + 1));
  expect(await render(large)).toEqual(failure('ChartFetchFailure', `limit of ${limits.archiveBytes} bytes`));
  const bomb = repo.publish('bomb', '1.0.0', { zeros: Buffer.alloc(limits.expandedBytes) });
  expect(await render(bomb)).toEqual(failure('BrokenChartSpec', 'expands to more than the limit of 50 MiB'));
});
