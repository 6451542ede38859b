import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { findHelm, sha256 } from './charts.ts';

/** Answers a request in place of the registry, if it returns anything. */
export type Gate = (request: IncomingMessage, response: ServerResponse) => unknown;

/** A registry on loopback that Helm itself pushes to, so what it holds is in Helm's own layout. It lists one tag a page. */
export async function serveRegistry() {
  /** By path, below `/v2/`. */
  const contents = new Map<string, Buffer>();

  async function answer(request: IncomingMessage, response: ServerResponse) {
    if (registry.gate?.(request, response)) return;
    const { pathname, searchParams } = new URL(request.url!, registry.url);
    const path = pathname.slice('/v2/'.length);
    if (request.method === 'POST') return response.writeHead(202, { location: pathname }).end();
    if (request.method === 'PUT') {
      const content = await buffer(request);
      contents.set(path.replace(/uploads\/$/, searchParams.get('digest') ?? ''), content);
      return response.writeHead(201, { 'docker-content-digest': `sha256:${sha256(content)}` }).end();
    }
    if (path.endsWith('/tags/list')) {
      const prefix = path.replace(/tags\/list$/, 'manifests/');
      const [tag, next] = [...contents.keys()]
        .flatMap((key) => (key.startsWith(prefix) && !key.includes(':') ? key.slice(prefix.length) : []))
        .filter((each) => each > (searchParams.get('last') ?? ''))
        .sort();
      if (!tag) return response.writeHead(404).end();
      if (next) response.setHeader('link', `<${pathname}?last=${tag}>; rel="next"`);
      return response.end(JSON.stringify({ tags: [tag] }));
    }
    const content = contents.get(path);
    if (!content) return response.writeHead(404).end();
    if (path.includes('/manifests/'))
      response.setHeader('content-type', 'application/vnd.oci.image.manifest.v1+json');
    response.setHeader('content-length', content.length);
    return response.writeHead(200, { 'docker-content-digest': `sha256:${sha256(content)}` }).end(content);
  }

  const server = createServer((request, response) => void answer(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const registry = {
    url: `http://${host}`,
    contents,
    gate: undefined as Gate | undefined,
    /** Into `charts/NAME`. */
    async push(archive: Buffer) {
      const cwd = await mkdtemp(join(tmpdir(), 'towpath-push-'));
      await writeFile(join(cwd, 'chart.tgz'), archive);
      const args = ['push', '--plain-http', 'chart.tgz', `oci://${host}/charts`];
      await promisify(execFile)(await findHelm(), args, { cwd, env: { HOME: cwd } }).finally(() =>
        rm(cwd, { recursive: true }),
      );
    },
    stop: () => new Promise((resolve) => server.close(resolve)),
  };
  return registry;
}
