import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { findPrograms } from '../../../infra/local/programs.ts';
import { serve } from '../../support/http-server.ts';

const base64 = (text: string) => Buffer.from(text).toString('base64');

/** What the suite's conditions look for in a DNS answer and in a gist. It asks nothing of GitHub's answer. */
const REPLY = { Status: 0, message: 'It worked!' };

/**
 * Stands in for the three public hosts that the suite measures. The suite applies every manifest as JSON through
 * `kubectl`, so a `kubectl` of ours swaps the addresses before either controller sees them.
 */
export async function startInternet(directory: string) {
  const server = await serve((request, response) => {
    if (!request.url!.startsWith('/')) return response.writeHead(403).end();
    response.setHeader('content-type', 'application/json');
    return REPLY;
  });
  const swaps = [
    ['https://dns\\.google', server.url],
    ['https://{{args\\.host}}', 'http://{{args.host}}'],
    ['api\\.github\\.com', new URL(server.url).host],
    [`"${base64('https://gist.githubusercontent')}[^"]*"`, `"${base64(server.url)}"`],
  ];
  const bin = join(directory, 'bin');
  const script = [
    '#!/bin/sh',
    '[ "$1" = apply ] || exec "$REAL_KUBECTL" "$@"',
    `sed ${swaps.map(([from, to]) => `-e 's|${from}|${to}|g'`).join(' ')} | "$REAL_KUBECTL" "$@"`,
  ];
  await mkdir(bin, { recursive: true });
  await writeFile(join(bin, 'kubectl'), `${script.join('\n')}\n`, { mode: 0o755 });

  return {
    suiteEnv: { PATH: `${bin}:/usr/bin:/bin`, REAL_KUBECTL: (await findPrograms(['kubectl'])).kubectl },
    /** Go sends whatever is not for loopback to these, where it is refused. */
    argoEnv: { HTTP_PROXY: server.url, HTTPS_PROXY: server.url },
    stop: server.stop,
  };
}
