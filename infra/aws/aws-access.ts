import { Stack } from 'aws-cdk-lib/core';
import type { AwsAccess, ControllerEntry } from '../../shared/catalog/entry.ts';
import { rollout } from '../../shared/catalog/rollout.ts';
import { READER_ROLE_VARIABLE } from '../../shared/runtime/settings.ts';
import type { TowpathFunction } from './function.ts';
import type { TowpathProps } from './props.ts';

const VERIFICATION: AwsAccess = {
  actions: ['LoadBalancers', 'Listeners', 'Rules', 'Tags', 'TargetHealth'].map(
    (subject) => `elasticloadbalancing:Describe${subject}`,
  ),
  on: '*',
  why: "verify an ALB's weights and targets; these actions take no narrower resource",
};

const readsClustersAccount = ({ actions }: AwsAccess): boolean =>
  actions.every((action) => /^(elasticloadbalancing|cloudwatch):/.test(action));

/** Grants a controller's function what it needs in AWS beyond its queue, the table and the cluster. */
export function grantAwsAccess(fn: TowpathFunction, entry: ControllerEntry, props: TowpathProps): void {
  const verifies = entry.name === rollout.name && props.verifyTargetGroups;
  const readerRole = props.remoteCluster?.readerRole;

  for (const access of [...(entry.awsAccess ?? []), ...(verifies ? [VERIFICATION] : [])]) {
    const { actions, on, why } = access;
    if (readerRole && readsClustersAccount(access)) {
      fn.allow(['sts:AssumeRole'], [readerRole.roleArn]);
      fn.function.addEnvironment(READER_ROLE_VARIABLE, readerRole.roleArn);
    } else if (on === 'analysisRoles') {
      if (props.analysisRoles?.length) fn.allow(actions, [...props.analysisRoles]);
    } else {
      fn.allow(
        actions,
        [on === '*' ? on : Stack.of(fn).formatArn({ ...on, region: '*', resourceName: '*' })],
        why,
      );
    }
  }
}
