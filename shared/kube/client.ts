import type { IncomingMessage } from 'node:http';
import type { Operation } from 'rfc6902';
import type {
  FieldValidation,
  Kube,
  ListOptions,
  Page,
  ProxyRequest,
  WatchEvent,
  WatchOptions,
} from './api.ts';
import { hasStatus, OversizedReply, refusal } from './errors.ts';
import { kinds } from './kinds.ts';
import { apiVersionOf, type Kind, type KubeObject, type NewObject, type Ref } from './object.ts';
import { checkProxyRequest, proxyName } from './proxy.ts';
import { ServedVersions } from './served-versions.ts';
import {
  type Endpoint,
  type TransportLimits,
  type KubeRequest,
  requestLine,
  Transport,
} from './transport.ts';

const PAGE_SIZE = 250;
/** The server pages by count alone. A page that passes this is dropped and asked for again, a quarter as long. */
const PAGE_BYTES = 8 * 2 ** 20;
const MAX_LIST_RESTARTS = 2;

interface List<T> {
  items: T[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

/** Sends and returns raw JSON, so fields that we know nothing of survive. */
export class KubeClient implements Kube {
  readonly #transport: Transport;
  /** For the lists whose objects were too large for `PAGE_SIZE` last time. */
  readonly #pageSizes = new Map<string, number>();
  readonly #versions = new ServedVersions();

  constructor(endpoint: Endpoint, limits?: Partial<TransportLimits>) {
    this.#transport = new Transport(endpoint, limits);
  }

  async get<T extends KubeObject>(ref: Ref): Promise<T | undefined> {
    return this.#toObject<T>(ref, { method: 'GET' }).catch(ignoreNotFound);
  }

  async list<T extends KubeObject>(kind: Kind, options: ListOptions = {}): Promise<T[]> {
    let items: T[] = [];
    try {
      for await (const page of this.#pages<T>(kind, options)) {
        items = page.first ? page.items : items.concat(page.items);
      }
      return items;
    } catch (error) {
      if (!options.isStrict) return ignoreNotFound(error) ?? [];
      // RBAC answers before the kind is looked up. Discovery is open to all, and has a 404 for an unknown group.
      if (hasStatus(error, 403)) await this.#transport.json({ method: 'GET', path: groupPath(kind) });
      throw error;
    }
  }

  /** When a continue token expires the list starts again, so an object may appear twice. */
  async *pages<T extends KubeObject>(kind: Kind, options: ListOptions = {}): AsyncGenerator<Page<T>> {
    for await (const { items, resourceVersion } of this.#pages<T>(kind, options)) {
      yield { items, resourceVersion };
    }
  }

  async *#pages<T extends KubeObject>(kind: Kind, options: ListOptions) {
    let token: string | undefined;
    for (let restarts = 0; ;) {
      let list: List<T>;
      try {
        list = await this.#page<T>(kind, options, token);
      } catch (error) {
        if (!token || !hasStatus(error, 410) || ++restarts > MAX_LIST_RESTARTS) throw error;
        token = undefined;
        continue;
      }
      yield { items: list.items ?? [], resourceVersion: list.metadata.resourceVersion, first: !token };
      token = list.metadata.continue;
      if (!token) return;
    }
  }

  async #page<T>(kind: Kind, options: ListOptions, token: string | undefined): Promise<List<T>> {
    const id = JSON.stringify([kind.group, kind.plural, options]);
    for (let limit = this.#pageSizes.get(id) ?? PAGE_SIZE; ;) {
      // The server's cache takes no notice of a limit.
      const resourceVersion = options.mayLag && !token && limit === PAGE_SIZE ? '0' : undefined;
      const query = { limit, continue: token, resourceVersion };
      try {
        const maxBytes = limit > 1 ? PAGE_BYTES : undefined;
        const list = await this.#json<List<T>>(kind, (served) => ({
          ...select(served, options, 'PartialObjectMetadataList', query),
          maxBytes,
        }));
        if (!token && !list.metadata.continue) this.#pageSizes.delete(id);
        return list;
      } catch (error) {
        if (!(error instanceof OversizedReply) || limit === 1) throw error;
        limit = Math.ceil(limit / 4);
        this.#pageSizes.set(id, limit);
      }
    }
  }

  watch<T extends KubeObject>(kind: Kind, options: WatchOptions): AsyncGenerator<WatchEvent<T>> {
    return this.#versions.stream(kind, (served) => this.#watch<T>(served, options));
  }

  async *#watch<T extends KubeObject>(kind: Kind, options: WatchOptions): AsyncGenerator<WatchEvent<T>> {
    const { resourceVersion, timeoutSeconds, signal, onOpen } = options;
    const query = { watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds };
    const request = select(kind, options, 'PartialObjectMetadata', query);
    type Line = WatchEvent<T> | { type: 'ERROR'; object: unknown };
    for await (const event of this.#transport.jsonLines<Line>(request, signal, onOpen)) {
      if (event.type === 'ERROR') {
        throw refusal(requestLine(request), { status: 500, body: JSON.stringify(event.object) });
      }
      yield event;
    }
  }

  async create<T extends KubeObject>(kind: Kind, object: NewObject): Promise<T> {
    return this.#json(kind, (served) => creation(served, object));
  }

  async dryRunCreate<T extends KubeObject>(
    kind: Kind,
    object: NewObject,
    fieldValidation: FieldValidation = 'Strict',
  ): Promise<T> {
    return this.#transport.json({
      ...creation(kind, object),
      query: { dryRun: 'All', fieldValidation },
    });
  }

  async apply(kind: Kind, object: NewObject): Promise<void> {
    await this.#transport.json({
      ...creation(kind, object),
      method: 'PATCH',
      path: objectPath({ kind, ...object.metadata }),
      query: { fieldManager: 'towpath', force: true },
      contentType: 'application/apply-patch+yaml',
    });
  }

  async mergePatch<T extends KubeObject>(ref: Ref, patch: object, subresource?: string): Promise<T> {
    const contentType = 'application/merge-patch+json';
    return this.#toObject(ref, { method: 'PATCH', contentType, body: patch }, subresource);
  }

  async jsonPatch<T extends KubeObject>(ref: Ref, operations: Operation[]): Promise<T> {
    const contentType = 'application/json-patch+json';
    return this.#toObject(ref, { method: 'PATCH', contentType, body: operations });
  }

  async delete(ref: Ref, options: Parameters<Kube['delete']>[1] = {}): Promise<void> {
    const body = { apiVersion: 'v1', kind: 'DeleteOptions', propagationPolicy: 'Background', ...options };
    await this.#toObject(ref, { method: 'DELETE', body }).catch(ignoreNotFound);
  }

  async post<T>(ref: Ref, subresource: string, body: object): Promise<T> {
    return this.#transport.json({ method: 'POST', path: objectPath(ref, subresource), body });
  }

  async proxy(request: ProxyRequest, signal: AbortSignal): Promise<IncomingMessage> {
    checkProxyRequest(request);
    const { namespace, url, method, headers, body } = request;
    const root = objectPath({ kind: kinds.service, namespace, name: proxyName(request) }, 'proxy');
    return this.#transport.raw({ method, path: root + url.pathname + url.search, headers, body }, signal);
  }

  close(): void {
    this.#transport.close();
  }

  #json<T>(kind: Kind, request: (served: Kind) => KubeRequest): Promise<T> {
    return this.#versions.send(kind, (served) => this.#transport.json<T>(request(served)));
  }

  #toObject<T>(ref: Ref, request: Omit<KubeRequest, 'path'>, subresource?: string): Promise<T> {
    return this.#json(ref.kind, (kind) => ({ ...request, path: objectPath({ ...ref, kind }, subresource) }));
  }
}

function ignoreNotFound(error: unknown): undefined {
  if (!hasStatus(error, 404)) throw error;
}

function select(
  kind: Kind,
  options: ListOptions,
  metadataKind: string,
  query: KubeRequest['query'],
): KubeRequest {
  const { namespace, labelSelector, fieldSelector, metadataOnly } = options;
  return {
    method: 'GET',
    path: collectionPath(kind, namespace),
    query: { labelSelector, fieldSelector, ...query },
    accept: metadataOnly ? `application/json;as=${metadataKind};g=meta.k8s.io;v=v1` : undefined,
  };
}

const creation = (kind: Kind, object: NewObject): KubeRequest => ({
  method: 'POST',
  path: collectionPath(kind, object.metadata.namespace ?? ''),
  body: { ...object, apiVersion: apiVersionOf(kind), kind: kind.kind },
});

const groupPath = ({ group, version }: Kind): string =>
  (group ? `/apis${segment('group', group)}` : '/api') + segment('version', version);

function collectionPath(kind: Kind, namespace: string | undefined): string {
  const within =
    kind.namespaced && namespace !== undefined ? `/namespaces${segment('namespace', namespace)}` : '';
  return groupPath(kind) + within + segment('resource', kind.plural);
}

const objectPath = ({ kind, namespace = '', name }: Ref, subresource?: string): string =>
  collectionPath(kind, namespace) +
  segment('name', name) +
  (subresource ? segment('subresource', subresource) : '');

/** The server decodes a path before it routes it, so escaping alone would not keep these inside a segment. */
export const isPathSegment = (text: string): boolean => !/^\.{0,2}$|[/%]/.test(text);

function segment(what: string, text: string): string {
  if (!isPathSegment(text)) throw new Error(`${JSON.stringify(text)} is not a valid Kubernetes ${what}`);
  return `/${encodeURIComponent(text)}`;
}
