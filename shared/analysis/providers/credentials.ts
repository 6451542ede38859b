import { goJson } from '../../api/go-json.ts';
import type { Reads } from '../../kube/api.ts';
import { kinds } from '../../kube/kinds.ts';
import type { KubeObject } from '../../kube/object.ts';

export interface Secret {
  optional(key: string): string | undefined;
  required(key: string): string;
  /** Required, and masked from now on. */
  credential(key: string): string;
}

/** The credentials of one measurement, remembered so that they can be kept out of whatever it reports. */
export class Credentials {
  readonly #reads: Pick<Reads, 'get'>;
  readonly #argoNamespace: string;
  readonly #concealed = new Set<string>();

  constructor(reads: Pick<Reads, 'get'>, argoNamespace: string) {
    this.#reads = reads;
    this.#argoNamespace = argoNamespace;
  }

  /** A template can name any Secret in Argo's namespace, so send its contents only where the Secret says. */
  async secret(name: string, namespace = this.#argoNamespace): Promise<Secret> {
    type Stored = KubeObject & { data?: Record<string, string> };
    const found = await this.#reads.get<Stored>({ kind: kinds.secret, namespace, name });
    if (!found) throw new Error(`Secret ${namespace}/${name} does not exist`);
    const data = new Map(Object.entries(found.data ?? {}));
    const optional = (key: string) =>
      Buffer.from(data.get(key) ?? '', 'base64')
        .toString()
        .trim() || undefined;
    const required = (key: string) => {
      const value = optional(key);
      if (value) return value;
      throw new Error(`Secret ${namespace}/${name} has nothing under ${JSON.stringify(key)}`);
    };
    return { optional, required, credential: (key) => this.conceal(required(key)) };
  }

  conceal(credential: string): string {
    // A server that repeats it does so as it came, inside JSON or inside a URL.
    const inJson = [JSON.stringify(credential), goJson(credential)].map((text) => text.slice(1, -1));
    const spellings = [credential, ...inJson, encodeURIComponent(credential)];
    for (const spelling of spellings) if (spelling) this.#concealed.add(spelling);
    return credential;
  }

  /** A copy with every credential masked, in keys as well. */
  scrub<T>(value: T): T {
    const longestFirst = [...this.#concealed].sort((a, b) => b.length - a.length);
    const masked = (part: unknown): unknown => {
      if (typeof part === 'string')
        return longestFirst.reduce((rest, each) => rest.replaceAll(each, '*****'), part);
      if (Array.isArray(part)) return part.map(masked);
      if (typeof part !== 'object' || part === null || part instanceof Date) return part;
      return Object.fromEntries(Object.entries(part).map((entry) => entry.map(masked)));
    };
    return longestFirst.length > 0 ? (masked(value) as T) : value;
  }
}
