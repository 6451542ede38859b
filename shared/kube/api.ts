import type { IncomingMessage } from 'node:http';
import type { Operation } from 'rfc6902';
import type { Kind, KubeObject, NewObject, Ref } from './object.ts';

export interface ListOptions {
  /** Absent means every namespace. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  /** Ask for metadata alone, which is much smaller. */
  metadataOnly?: boolean;
  /** The answer may come from the API server's cache, and serve the later passes of a reconcile too. */
  mayLag?: boolean;
  /** The answer is consistent, and may serve the next passes too, until somebody else changes what they read. */
  lasts?: boolean;
  /** A kind that is not installed throws status 404, even for a caller who has no right to list it. */
  isStrict?: boolean;
}

/** What the API server does with a field that it does not know. A real write drops it. */
export type FieldValidation = 'Strict' | 'Ignore';

/** Consistent reads, unless marked. Anything but a clear answer throws, so unreadable is never mistaken for absent. */
export interface Reads {
  /** Undefined when the object, or its whole kind, does not exist. */
  get<T extends KubeObject = KubeObject>(
    ref: Ref,
    options?: Pick<ListOptions, 'lasts'>,
  ): Promise<T | undefined>;
  /** Every page. Empty when the kind is not installed. */
  list<T extends KubeObject = KubeObject>(kind: Kind, options?: ListOptions): Promise<T[]>;
  /** What the server would store for this object, after defaults and admission. By default it refuses unknown fields. */
  dryRunCreate<T extends KubeObject = KubeObject>(
    kind: Kind,
    object: NewObject,
    validation?: FieldValidation,
  ): Promise<T>;
}

export interface WatchOptions extends ListOptions {
  resourceVersion: string;
  timeoutSeconds: number;
  signal?: AbortSignal;
  /** The server has accepted the request. An expired version is reported only after that. */
  onOpen?: () => void;
}

export interface WatchEvent<T extends KubeObject = KubeObject> {
  /** A bookmark's object holds nothing but `metadata.resourceVersion`. */
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: T;
}

export interface Page<T extends KubeObject = KubeObject> {
  items: T[];
  /** The version of the whole list, from which a watch can start. */
  resourceVersion: string;
}

export interface Preconditions {
  uid?: string;
  resourceVersion?: string;
}

/** A request for the pods behind a Service. All of it may come from a user. */
export interface ProxyRequest {
  namespace: string;
  service: string;
  /** Gives the scheme, port, path and query. Its host is not used. */
  url: URL;
  method: string;
  headers: Record<string, string>;
  body?: Buffer;
}

/** All that a reconcile asks of a cluster. */
export type Client = Reads & Pick<Kube, 'create' | 'mergePatch' | 'jsonPatch' | 'delete' | 'post' | 'proxy'>;

/** One API server. A refusal throws `KubeError`, which carries the HTTP status. */
export interface Kube extends Reads {
  /** One page at a time, for lists too large to hold. Throws status 404 when the kind is not installed. */
  pages<T extends KubeObject = KubeObject>(kind: Kind, options?: ListOptions): AsyncIterable<Page<T>>;
  /** Ends when the server closes the stream or `signal` aborts. An expired version throws status 410. */
  watch<T extends KubeObject = KubeObject>(kind: Kind, options: WatchOptions): AsyncIterable<WatchEvent<T>>;
  create<T extends KubeObject = KubeObject>(kind: Kind, object: NewObject): Promise<T>;
  /** A server-side apply: creates the object, or takes over these fields of it. */
  apply(kind: Kind, object: NewObject): Promise<void>;
  mergePatch<T extends KubeObject = KubeObject>(ref: Ref, patch: object, subresource?: string): Promise<T>;
  jsonPatch<T extends KubeObject = KubeObject>(ref: Ref, operations: Operation[]): Promise<T>;
  /** Dependents go in the background. An object that is already gone is a success. */
  delete(ref: Ref, options?: { preconditions?: Preconditions; gracePeriodSeconds?: number }): Promise<void>;
  /** POSTs to a subresource such as `eviction`, `binding` or `token`. */
  post<T = unknown>(ref: Ref, subresource: string, body: object): Promise<T>;
  /** Through the service proxy. Gives the reply whatever its status; the caller bounds its time and size. */
  proxy(request: ProxyRequest, signal: AbortSignal): Promise<IncomingMessage>;
  /** Closes kept-alive connections. */
  close(): void;
}
