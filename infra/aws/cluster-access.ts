import { CfnAccessEntry, type CfnAccessEntryProps } from 'aws-cdk-lib/aws-eks';
import { Stack } from 'aws-cdk-lib/core';
import type { IConstruct } from 'constructs';
import { groupOf } from '../../shared/install/rbac.ts';
import type { CheckedProps } from './check-props.ts';
import type { TowpathFunction } from './function.ts';

/** Lets functions sign in to the cluster, each as the group that its ClusterRole is bound to. */
export class ClusterAccess {
  /** The roles that the user must map to groups, because this stack may not. */
  readonly unmapped: { name: string; roleArn: string; group: string }[] = [];
  readonly #props: CheckedProps;
  readonly #installed: IConstruct | undefined;

  /** `installed` comes before every function that is admitted, and goes after them. */
  constructor(props: CheckedProps, installed?: IConstruct) {
    this.#props = props;
    this.#installed = installed;
  }

  admit(fn: TowpathFunction): TowpathFunction {
    const { clusterName, remoteCluster, accessEntries, chosen } = this.#props;
    const group = groupOf(fn.name, chosen.scope);
    if (!remoteCluster) allowDescribe(fn, clusterName);
    if (!accessEntries) {
      this.unmapped.push({ name: fn.name, roleArn: fn.role.roleArn, group });
      return fn;
    }
    const entry = accessEntry(fn, { clusterName, username: group, kubernetesGroups: [group] });
    if (this.#installed) entry.node.addDependency(this.#installed);
    fn.function.node.addDependency(entry);
    return fn;
  }
}

export function allowDescribe(fn: TowpathFunction, clusterName: string): void {
  const arn = Stack.of(fn).formatArn({ service: 'eks', resource: 'cluster', resourceName: clusterName });
  fn.allow(['eks:DescribeCluster'], [arn]);
}

/**
 * An entry stops working if its role is made again under the same ARN. Ours have generated names, so a new role
 * has a new ARN, and that replaces the entry.
 */
export const accessEntry = (fn: TowpathFunction, props: Omit<CfnAccessEntryProps, 'principalArn'>) =>
  new CfnAccessEntry(fn, 'AccessEntry', { ...props, principalArn: fn.role.roleArn });
