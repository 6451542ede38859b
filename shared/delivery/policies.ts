import type { LabelSelector } from '../api/core.ts';
import { parseObject } from '../api/parse.ts';
import { matchesSelector } from '../api/selector.ts';
import { towpathKinds } from '../api/towpath/kinds.ts';
import {
  clusterPolicySpecSchema,
  type PolicySpec,
  policySpecSchema,
  selectorsSchema,
  type StoredPolicy,
} from '../api/towpath/policy.ts';
import type { Signature } from '../api/towpath/signature.ts';
import type { ListOptions, Reads } from '../kube/api.ts';
import { hasStatus, isOfOneRequest } from '../kube/errors.ts';
import { kinds } from '../kube/kinds.ts';
import { fields, type Kind, type KubeObject } from '../kube/object.ts';
import type { Scope } from '../plan/choices.ts';
import { qualifiedName } from './blocks.ts';
import { signatureGuardName } from './names.ts';

/** A policy that covers the namespace. */
export type Policy = {
  kind: Kind;
  object: StoredPolicy;
  /** As in `ReleasePolicy shop/sale`. */
  title: string;
  /** Absent if it selects every release, as one whose selector is invalid does. */
  selector?: LabelSelector;
} & ({ spec: PolicySpec; problem?: undefined } | { spec?: undefined; problem: string });

/** All that the cluster says about the releases of one namespace. */
export interface Rulebook {
  /** In the order in which queues are joined. */
  policies: Policy[];
  /** Only those that admission has checked. */
  approvals: Signature[];
  overrides: Signature[];
  /** Set if there are others, which count for nothing. */
  hasUnchecked?: boolean;
  /** Why the policies could not be read. */
  problem?: string;
}

export const noRules: Rulebook = { policies: [], approvals: [], overrides: [] };

export function parsePolicy(kind: Kind, object: StoredPolicy): Policy {
  const title = `${kind.kind} ${kind.namespaced ? qualifiedName(object) : object.metadata.name}`;
  const parsed = parseObject(kind.namespaced ? policySpecSchema : clusterPolicySpecSchema, object.spec ?? {});
  const common = { kind, object, title, selector: selectorsIn(object).selector };
  return parsed.ok ? { ...common, spec: parsed.value } : { ...common, problem: parsed.problem };
}

function selectorsIn({ spec }: KubeObject) {
  const [selector, namespaceSelector] = fields(spec, ['selector', 'namespaceSelector']).map(
    (each) => selectorsSchema.shape.selector.safeParse(each).data,
  );
  return { selector, namespaceSelector };
}

export const selects = ({ selector = {} }: Policy, { metadata }: KubeObject): boolean =>
  matchesSelector(selector, metadata.labels);

/** Undefined if the cluster has no CRD for the kind. One answer serves the passes of a reconcile. */
export const listOwnKind = <T extends KubeObject>(
  reads: Reads,
  kind: Kind,
  options: ListOptions,
): Promise<T[] | undefined> =>
  reads.list<T>(kind, { ...options, isStrict: true, lasts: true }).catch((error: unknown) => {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  });

/** Never throws for a failed request: a release whose policies cannot be read is held. */
export async function readRulebook(reads: Reads, scope: Scope, namespace: string): Promise<Rulebook> {
  try {
    const policies = await readPolicies(reads, namespace);
    return policies.length > 0 ? { policies, ...(await readSignatures(reads, scope, namespace)) } : noRules;
  } catch (error) {
    if (!isOfOneRequest(error)) throw error;
    return { ...noRules, problem: error.message };
  }
}

/** Those that cover the namespace. */
export async function readPolicies(reads: Reads, namespace: string): Promise<Policy[]> {
  const [own = [], wide = []] = await Promise.all([
    listOwnKind<StoredPolicy>(reads, towpathKinds.policy, { namespace }),
    listOwnKind<StoredPolicy>(reads, towpathKinds.clusterPolicy, {}),
  ]);
  const isChoosy = wide.some((policy) => selectorsIn(policy).namespaceSelector);
  const home = isChoosy ? await reads.get({ kind: kinds.namespace, name: namespace }) : undefined;
  const covering = wide.filter((policy) =>
    matchesSelector(selectorsIn(policy).namespaceSelector ?? {}, home?.metadata.labels),
  );
  const byName = (a: KubeObject, b: KubeObject) => (a.metadata.name < b.metadata.name ? -1 : 1);
  // The narrower queues come first, so that no release waits in one while it keeps a place from the whole cluster.
  return [
    ...own.toSorted(byName).map((object) => parsePolicy(towpathKinds.policy, object)),
    ...covering.toSorted(byName).map((object) => parsePolicy(towpathKinds.clusterPolicy, object)),
  ];
}

/** Anybody could have written any name into one that is older than the admission policy. */
async function readSignatures(
  reads: Reads,
  scope: Scope,
  namespace: string,
): Promise<Omit<Rulebook, 'policies'>> {
  const [approvals = [], overrides = []] = await Promise.all([
    listOwnKind<Signature>(reads, towpathKinds.approval, { namespace }),
    listOwnKind<Signature>(reads, towpathKinds.override, { namespace }),
  ]);
  if (approvals.length + overrides.length === 0) return { approvals, overrides };
  const guard = await reads.get({
    kind: kinds.validatingAdmissionPolicyBinding,
    name: signatureGuardName(scope),
  });
  const isChecked = ({ metadata }: Signature) =>
    !!guard && metadata.creationTimestamp >= guard.metadata.creationTimestamp;
  return {
    approvals: approvals.filter(isChecked),
    overrides: overrides.filter(isChecked),
    hasUnchecked: !approvals.every(isChecked),
  };
}
