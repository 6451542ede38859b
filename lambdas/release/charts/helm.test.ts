import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chartArchive, type Files, helmCreate, serveCharts } from '../../../test/support/charts.ts';
import { portsFor } from '../../../test/support/providers.ts';
import { runHelm } from './helm.ts';
import { renderChart } from './index.ts';
import { MIB } from './limits.ts';
import { prepareInstall } from './prepare.ts';

const repo = await serveCharts();
const scratch = mkdtempSync(join(tmpdir(), 'towpath-test-'));
afterAll(() => {
  rmSync(scratch, { recursive: true });
  return repo.stop();
});

let published = 0;
const rendering = { releaseName: 'web-0', namespace: 'shop' };
const render = (content: Files | Buffer, more = {}): Promise<any> =>
  renderChart(
    { chart: repo.publish(`c${++published}`, '1.0.0', content), ...rendering, ...more },
    portsFor().settings,
  );

const probe = (data: string, name = 'probe') =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata: ${data}\n`;
const probed = ({ value, message }) => message ?? value.find(({ kind }) => kind === 'ConfigMap').data;
const template = (text: string) => ({ 'templates/probe.yaml': text });

it.each([
  ['v1', 'requirements.yaml'],
  ['v2', 'Chart.yaml'],
])('renders a %s chart, with the dependencies that its values turn on', async (apiVersion, file) => {
  const files: Record<string, any> = {
    'Chart.yaml': `apiVersion: ${apiVersion}\nname: shop\nversion: 1.0.0\n`,
    'charts/cache-1.0.0.tgz': chartArchive('cache', '1.0.0'),
  };
  files[file] = `${files[file] ?? ''}dependencies: [{name: cache, version: 1.0.0, condition: cache.enabled}]`;
  const count = async (enabled: boolean) =>
    (await render(files, { values: { cache: { enabled } } })).value.length;
  expect([await count(false), await count(true)]).toEqual([2, 4]);
});

it('tells a template of its Release, and of no cluster', async () => {
  const facts =
    'list .Release.Name .Release.Namespace .Capabilities.KubeVersion.Version (lookup "v1" "Secret" "a" "b")';
  expect(probed(await render(template(probe(`{{ ${facts} | toJson }}`))))).toEqual([
    'web-0',
    'shop',
    'v1.34.0',
    {},
  ]);
});

it('passes values as text, however they look', async () => {
  const witness = join(scratch, 'witness');
  const texts = [
    `$(touch ${witness})`,
    `"; touch ${witness} #`,
    '--set=a=b',
    '{{ fail "ran" }}',
    'a,b={c}\n---\n',
    'on',
    '010',
    '\u0085\u2028é😀',
  ];
  const values = { texts, '--post-renderer': 'a.b' };
  const data = '[{{ range .Values.texts }}"{{ b64enc . }}",{{ end }}{{ index .Values "--post-renderer" }}]';
  expect(probed(await render(template(probe(data)), { values }))).toEqual([
    ...texts.map((text) => Buffer.from(text).toString('base64')),
    'a.b',
  ]);
  expect(existsSync(witness)).toBe(false);
});

it('passes names as text, however they look', async () => {
  for (const releaseName of ['--help', '$(echo web)', 'w'.repeat(54)]) {
    expect((await render({}, { releaseName })).message).toContain(`release name "${releaseName}"`);
  }
  const namespace = '--debug `echo a`';
  expect(probed(await render(template(probe('{{ quote .Release.Namespace }}')), { namespace }))).toBe(
    namespace,
  );
});

it("follows no reference in a chart's schema", async () => {
  const result = await render({ 'values.schema.json': JSON.stringify({ $ref: `${repo.url}/schema.json` }) });
  expect(result.ok).toBe(true);
  expect(repo.requests.map(({ url }) => url)).not.toContain('/schema.json');
});

it('reads YAML as Kubernetes does, with lists and empty documents', async () => {
  const item =
    '{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: [yes, off, 0644, 2026-01-01, "1:30", {<<: {a: 1}}]}';
  const text = `# nothing\n---\napiVersion: v1\nkind: List\nitems: [${item}]`;
  expect(probed(await render(template(text)))).toEqual([true, false, 420, '2026-01-01', '1:30', { a: 1 }]);
});

const chartYaml = (rest: string) => ({ 'Chart.yaml': `apiVersion: v2\nname: shop\nversion: 1.0.0\n${rest}` });

it.each<[string, () => Files]>([
  ['no template "missing"', () => template('{{ include "missing" . }}')],
  ['probe.yaml:1:3): a [2J b', () => template('{{ fail "a\\n\\x1b[2J b" }}')],
  ['function "env" not defined', () => template('{{ env "HOME" }}')],
  ['YAML parse error on', () => template('a: b: c')],
  ['templates/probe.yaml: apiVersion: required', () => template('kind: Secret')],
  ['metadata.name: must be the name of an object', () => template(probe('{}', '../../other/secrets/a'))],
  ['no Chart.yaml found', () => ({ 'Chart.yaml': undefined })],
  ['library charts are not installable', () => chartYaml('type: library')],
  ['incompatible with Kubernetes v1.34.0', () => chartYaml('kubeVersion: <1.20.0')],
  ['missing in charts/ directory: cache', () => chartYaml('dependencies: [{name: cache, version: 1.0.0}]')],
  ['unable to load chart archive', () => ({ '../../outside': '' })],
  [
    'larger than the maximum',
    () => ({ 'charts/a-1.0.0.tgz': chartArchive('a', '1.0.0', { zeros: Buffer.alloc(101 * MIB) }) }),
  ],
  [
    'renders 503 objects, over the limit of 500',
    () => template(`{{ range until 501 }}\n---\n${probe('{}')}{{ end }}`),
  ],
  ['renders to more than the limit of 3 MiB', () => template(probe(`{{ repeat ${3 * MIB} "a" }}`))],
  [
    'more than the limit of 768 MiB of memory',
    () =>
      template(
        `{{ $all := list }}{{ range until 20 }}{{ $all = append $all (repeat ${100 * MIB} "a") }}{{ end }}`,
      ),
  ],
])('says of a broken chart: %s', async (words, files) => {
  expect(await render(files())).toEqual({
    ok: false,
    reason: 'BrokenChartSpec',
    message: expect.stringContaining(words),
    isPassing: false,
  });
});

it('ends a template that would not end', async () => {
  const endless = template('{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}');
  await expect(runHelm(chartArchive('slow', '1.0.0', endless), rendering, 200)).rejects.toThrow(
    'rendering took more than the limit of 0.2 s',
  );
});

describe('a chart from helm create', () => {
  let archive: Buffer;
  beforeAll(async () => {
    archive = await helmCreate('stock');
  });
  const prepared = async (values: object): Promise<any> =>
    prepareInstall((await render(archive, { values })).value, {
      application: 'web',
      release: 'web-0',
      namespace: 'shop',
    });

  it('is released with fullnameOverride, under names that only the Deployment does not share', async () => {
    const { value } = await prepared({
      fullnameOverride: 'web',
      replicaCount: 3,
      ingress: { enabled: true },
    });
    expect(value.objects.map(({ object }) => `${object.kind} ${object.metadata.name}`)).toEqual([
      'ServiceAccount web',
      'Service web',
      'Deployment web-0',
      'Ingress web',
    ]);
    expect(value.replicas).toBe(3);
  });

  it.each([
    ['set fullnameOverride', {}],
    ['HorizontalPodAutoscaler "web" scales it', { fullnameOverride: 'web', autoscaling: { enabled: true } }],
  ])('is otherwise refused: %s', async (words, values) => {
    expect((await prepared(values)).problem).toContain(words);
  });
});
