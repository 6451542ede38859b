import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { unzipSync } from 'fflate';
import { runHelm } from '../../lambdas/release/charts/helm.ts';
import { HELM_VARIABLE } from '../../shared/plan/settings.ts';
import { chartArchive } from '../../test/support/charts.ts';
import { synthesizeIn } from '../../test/support/stacks.ts';
import { build } from '../build.ts';

const scratch = mkdtempSync(join(tmpdir(), 'towpath-layer-'));
beforeAll(build);
afterAll(() => rmSync(scratch, { recursive: true }));

it('adds no layer to the default stack', () => {
  expect(synthesizeIn(scratch).all('AWS::Lambda::LayerVersion')).toEqual([]);
});

it('gives the release function a layer whose Helm is where it looks, is for its processor, and renders', async () => {
  const { functions, template } = synthesizeIn(scratch, { controllers: ['release'] });
  const { Layers, Environment, Architectures } = functions.release;
  const zip = readFileSync(template.Resources[Layers[0].Ref].Metadata['aws:asset:path']);
  // Lambda unpacks layers into /opt.
  const path = relative('/opt', Environment.Variables[HELM_VARIABLE]);
  const helm = Buffer.from(unzipSync(zip, { filter: ({ name }) => name === path })[path]!);

  const elfMachine = { 0x3e: 'x86_64', 0xb7: 'arm64' }[helm.readUInt16LE(18)];
  expect(Architectures).toEqual([elfMachine]);

  if (process.platform !== 'linux' || process.arch !== 'x64') return;
  const unpacked = (process.env[HELM_VARIABLE] = join(scratch, path));
  mkdirSync(dirname(unpacked));
  writeFileSync(unpacked, helm, { mode: 0o755 });
  const output = await runHelm(chartArchive('shop', '1.2.3'), { releaseName: 'web-0', namespace: 'shop' });
  expect(output).toContain('registry.example/shop:1.2.3');
});
