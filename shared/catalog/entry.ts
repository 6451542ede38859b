import type { Kind } from '../kube/object.ts';
import type { Watch } from './watch.ts';

/** Everything that infrastructure and intake need to know about a controller, without importing it. */
export interface ControllerEntry {
  /** Also the name of its folder under `lambdas`, its queue and its function. */
  name: string;
  onByDefault: boolean;
  /** The default cap on simultaneous invocations. */
  concurrency: number;
  /** The kinds that its keys name. */
  roots: Kind[];
  /** What wakes it. Each root needs a watch that wakes `itself`. */
  watches: Watch[];
  /** What its function may do in the cluster. */
  access: Access[];
  /** What its function may do in AWS, beyond its queue, the table and signing in to the cluster. */
  awsAccess?: AwsAccess[];
}

export interface AwsAccess {
  actions: string[];
  /** Every resource of one type in the account, in any region; `*`; or the roles in the construct's prop. */
  on: { service: string; resource: string } | '*' | 'analysisRoles';
  why: string;
}

export type Verb = 'get' | 'list' | 'watch' | 'create' | 'patch' | 'update' | 'delete';

export interface Access {
  kind: Kind;
  subresource?: string;
  verbs: Verb[];
  /** Limits the grant to objects with these names. */
  names?: string[];
  /** Why it is needed, for a security review. */
  why: string;
}
