import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Header } from 'tar';
import { parse, stringify } from 'yaml';
import { findPrograms } from '../../infra/local/programs.ts';
import { HELM_VARIABLE } from '../../shared/plan/settings.ts';
import { serve } from './http-server.ts';

/** By path within the chart. Undefined leaves one of the example's files out. */
export type Files = Record<string, string | Buffer | undefined>;

const EXAMPLE = 'examples/charts/shop';
const BLOCK = 512;

export const sha256 = (content: Buffer | string) => createHash('sha256').update(content).digest('hex');

/** Lets this process render charts, as the release function does. Gives the path of Helm. */
export async function findHelm(): Promise<string> {
  return (process.env[HELM_VARIABLE] ??= (await findPrograms(['helm'])).helm);
}

/** The archive of the chart that `helm create` makes, at version 0.1.0. */
export async function helmCreate(name: string): Promise<Buffer> {
  const helm = await findHelm();
  const cwd = mkdtempSync(join(tmpdir(), 'towpath-chart-'));
  try {
    for (const verb of ['create', 'package']) execFileSync(helm, [verb, name], { cwd, env: { HOME: cwd } });
    return readFileSync(join(cwd, `${name}-0.1.0.tgz`));
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

/** The example chart as an archive, under any name and version, with these files changed. */
export function chartArchive(name: string, version: string, changes: Files = {}): Buffer {
  const paths = readdirSync(EXAMPLE, { recursive: true, encoding: 'utf8' }).filter((path) =>
    path.includes('.'),
  );
  const example = Object.fromEntries(paths.map((path) => [path, readFileSync(join(EXAMPLE, path), 'utf8')]));
  const chart = stringify({ ...parse(example['Chart.yaml']), name, version });
  const entries = Object.entries({ ...example, 'Chart.yaml': chart, ...changes }).flatMap(([path, text]) => {
    if (text === undefined) return [];
    const content = Buffer.from(text);
    const header = Buffer.alloc(BLOCK);
    new Header({ path: `${name}/${path}`, type: 'File', mode: 0o644, size: content.length }).encode(header);
    return [header, content, Buffer.alloc((BLOCK - (content.length % BLOCK)) % BLOCK)];
  });
  return gzipSync(Buffer.concat([...entries, Buffer.alloc(2 * BLOCK)]));
}

/**
 * A chart repository on loopback. It starts with `shop` 1.0.0, 1.1.0 and 2.0.0 from examples/charts, and at 1.0.0
 * `broken-template`, `no-deployment` and `no-service`. What is put in `files` is served at that path.
 */
export async function serveCharts() {
  await findHelm();
  const files = new Map<string, Buffer | string>();
  const entries: Record<string, object[]> = {};
  const server = await serve(({ url = '' }, response) => {
    const file = files.get(url.replace(/\?.*/, ''));
    return response.writeHead(file === undefined ? 404 : 200).end(file);
  });

  /** Gives the chart as an environment names it. `entry` goes over what the index says of it. */
  function publish(name: string, version: string, content: Files | Buffer = {}, entry: object = {}) {
    const archive = Buffer.isBuffer(content) ? content : chartArchive(name, version, content);
    const file = `${name}-${version}.tgz`;
    files.set(`/${file}`, archive);
    (entries[name] ??= []).unshift({ name, version, urls: [file], digest: sha256(archive), ...entry });
    files.set('/index.yaml', stringify({ apiVersion: 'v1', entries }));
    return { name, version, repoUrl: server.url };
  }

  for (const version of ['1.0.0', '1.1.0', '2.0.0']) publish('shop', version);
  publish('broken-template', '1.0.0', { 'templates/broken.yaml': '{{ include "missing" . }}' });
  publish('no-deployment', '1.0.0', { 'templates/deployment.yaml': undefined });
  publish('no-service', '1.0.0', { 'templates/service.yaml': undefined });
  const chart = (name = 'shop', version = '1.0.0') => ({ name, version, repoUrl: server.url });
  return { ...server, files, publish, chart };
}
