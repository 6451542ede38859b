import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseAllDocuments } from 'yaml';

/** Every object, or every one of a kind, in the YAML files under a folder of the corpus. Finding none is an error. */
export function corpusObjects(folder: string, kind?: string): { file: string; object: any }[] {
  const root = resolve(process.env.TOWPATH_CORPUS!, folder);
  const found = readdirSync(root, { recursive: true, encoding: 'utf8' })
    .filter((file) => /\.ya?ml$/.test(file))
    .sort()
    .flatMap((file) =>
      // kubectl reads YAML 1.1.
      parseAllDocuments(readFileSync(join(root, file), 'utf8'), { version: '1.1' })
        .filter((document) => document.has('kind') && (!kind || document.get('kind') === kind))
        .map((document) => ({ file, object: document.toJS() })),
    );
  if (found.length === 0)
    throw new Error(`There is no ${kind ?? 'object'} under ${root}. Check TOWPATH_CORPUS.`);
  return found;
}
