import { z } from 'zod';
import type { Reply } from '../../../shared/http/message.ts';
import { ChartError, type ChartSource } from './chart.ts';
import { bodyOf, checkDigest, fetchFailure, type Get, readJson, shown } from './download.ts';
import { limits } from './limits.ts';
import { signedIn } from './registry-sign-in.ts';
import { isExact } from './versions.ts';

const MANIFEST = 'application/vnd.oci.image.manifest.v1+json';
const CHART_LAYER = 'application/vnd.cncf.helm.chart.content.v1.tar+gzip';
const COMPONENT = /^[a-z\d]+((\.|__?|-+)[a-z\d]+)*$/;
const MAX_TAG_PAGES = 50;

const tagsSchema = z.object({ tags: z.array(z.string()).nullish() });
const manifestSchema = z.object({
  layers: z.array(z.object({ mediaType: z.string(), digest: z.string().regex(/^sha(256|512):[\da-f]+$/) })),
});

/** A chart in an OCI registry. `repoUrl` is what follows `oci://`, as an https URL. */
export function inRegistry(repoUrl: URL, name: string, anonymous: Get): ChartSource {
  const components = [...repoUrl.pathname.split('/').filter(Boolean), name];
  const repository = components.join('/');
  if (!components.every((component) => COMPONENT.test(component))) {
    throw new ChartError('BrokenChartSpec', `${JSON.stringify(repository)} is not an OCI repository's name`);
  }
  const get = signedIn(repoUrl, repository, anonymous);
  const at = (path: string) => new URL(`/v2/${repository}/${path}`, repoUrl.origin);

  // A tag cannot hold the `+` of a version, so Helm writes `_`.
  const layerOf = (version: string) => chartLayer(at(`manifests/${version.replace('+', '_')}`), get);
  return {
    async list(wanted) {
      // Some registries let a client pull but not list.
      if (isExact(wanted)) return layerOf(wanted).then(() => ({ versions: [wanted] }));
      return { versions: (await tagsAt(at('tags/list'), get)).map((tag) => tag.replace('_', '+')) };
    },
    async download(version) {
      const layer = await layerOf(version);
      const url = at(`blobs/${layer}`);
      const archive = bodyOf(await get(url, { maxBytes: limits.archiveBytes }), url);
      checkDigest(archive, layer, url);
      return archive;
    },
  };
}

async function tagsAt(first: URL, get: Get): Promise<string[]> {
  const pages: string[][] = [];
  for (let url: URL | undefined = first; url;) {
    if (pages.length === MAX_TAG_PAGES) {
      throw fetchFailure(`${shown(first)} runs to more than ${MAX_TAG_PAGES} pages: give an exact version`);
    }
    const reply = await get(url);
    pages.push(readJson(tagsSchema, reply, url, 'a list of tags').tags ?? []);
    url = nextPage(reply, url);
  }
  return pages.flat();
}

function nextPage({ headers }: Reply, url: URL): URL | undefined {
  const [, link] = /<([^<>]*)>\s*;\s*rel="?next\b/.exec(String(headers.link)) ?? [];
  if (link === undefined) return undefined;
  const next = URL.canParse(link, url.href) ? new URL(link, url) : undefined;
  // The token would go with it.
  if (next?.origin !== url.origin) throw fetchFailure(`${shown(url)} has its next page on another host`);
  return next;
}

async function chartLayer(url: URL, get: Get): Promise<string> {
  const reply = await get(url, { headers: { accept: MANIFEST } });
  const { layers } = readJson(manifestSchema, reply, url, 'an OCI manifest');
  const digest = reply.headers['docker-content-digest'];
  if (digest) checkDigest(reply.body, String(digest), url);
  const layer = layers.find(({ mediaType }) => mediaType === CHART_LAYER);
  if (!layer) throw fetchFailure(`${shown(url)} is not a Helm chart: it has no layer of type ${CHART_LAYER}`);
  return layer.digest;
}
