import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { z } from 'zod';
import { parseObject } from '../../../shared/api/parse.ts';
import type { NewObject } from '../../../shared/kube/object.ts';
import { yamlDocuments } from '../../../shared/kube/yaml.ts';
import { messageOf } from '../exit.ts';

const MAX_FILE_MIB = 16;

/** An object as somebody wrote or exported it. */
export interface Written {
  file: string;
  object: NewObject & { apiVersion: string; kind: string };
}

const headerSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({ name: z.string(), namespace: z.string().nullish() }),
});
const listSchema = z.object({
  apiVersion: z.string().optional(),
  kind: z.string().endsWith('List'),
  items: z.array(z.unknown()).nullable(),
});

/** Reads what `kubectl apply -f` would. `-` is standard input. */
export async function readObjects(paths: string[], { recursive = false } = {}): Promise<Written[]> {
  const objects: Written[][] = [];
  for (const path of paths) {
    for (const file of path === '-' ? [path] : await filesAt(path, recursive)) {
      const name = file === '-' ? 'standard input' : file;
      const bytes = await readBounded(name, file === '-' ? process.stdin : createReadStream(file));
      objects.push(parseObjects(name, legacyHookDecode(bytes, 'utf-8')));
    }
  }
  return objects.flat();
}

async function filesAt(path: string, recursive: boolean): Promise<string[]> {
  const found = await stat(path).catch((error: NodeJS.ErrnoException) => {
    throw new Error(
      `Cannot read ${path}: ${error.code === 'ENOENT' ? 'there is no such file' : error.message}`,
    );
  });
  if (!found.isDirectory()) return [path];
  const names = (await readdir(path, { recursive })).filter((name) => /\.(ya?ml|json)$/i.test(name));
  if (names.length === 0)
    throw new Error(`${path} has no .yaml, .yml or .json file.${recursive ? '' : ' -R looks deeper.'}`);
  return names.sort().map((name) => join(path, name));
}

async function readBounded(name: string, stream: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_FILE_MIB * 1024 * 1024)
      throw new Error(`${name} is over the limit of ${MAX_FILE_MIB} MiB. Split it.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export function parseObjects(file: string, text: string): Written[] {
  return yamlDocuments(text).flatMap((document) => {
    const [error] = document.errors;
    try {
      if (error) throw new Error(`not YAML or JSON: ${error.message.replace(/ at line \d+.*/s, '')}`);
      return objectsIn(document.toJS()).map((object) => ({ file, object }));
    } catch (cause) {
      const line = text.slice(0, error?.pos[0] ?? document.contents?.range[0]).split('\n').length;
      throw new Error(`${file}:${line}: ${messageOf(cause)}`);
    }
  });
}

function objectsIn(content: unknown): Written['object'][] {
  if (content === null) return [];
  if (Array.isArray(content)) return content.flatMap(objectsIn);
  const list = listSchema.safeParse(content).data;
  // The items of a list straight from the API server say nothing of their own kind.
  if (list)
    return objectsIn(
      (list.items ?? []).map((item) => ({
        apiVersion: list.apiVersion,
        kind: list.kind.slice(0, -4),
        ...(item as object),
      })),
    );

  if (typeof content !== 'object') throw new Error('not a Kubernetes object');
  const { apiVersion, kind, metadata } = content as Partial<Record<string, object>>;
  // Such as a chart's values or a kustomization, which lie among manifests.
  if (!metadata || (!apiVersion && !kind)) return [];
  const name =
    'generateName' in Object(metadata) ? (metadata as { generateName: unknown }).generateName : undefined;
  const object = { ...content, metadata: { name, ...metadata } };
  const parsed = parseObject(headerSchema, object);
  if (!parsed.ok) throw new Error(parsed.problem);
  return [withoutNulls(object) as Written['object']];
}

/** The API server drops a field whose value is null, as in `annotations:` with nothing after it. */
const withoutNulls = (object: object): unknown =>
  JSON.parse(JSON.stringify(object), function (_, value: unknown) {
    return value === null && !Array.isArray(this) ? undefined : value;
  });
