import { type ISecurityGroup, type IVpc, SecurityGroup, type SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import { Effect, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import type { NetworkProps } from './props.ts';

export const NETWORK_ACTIONS = [
  'ec2:CreateNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:DeleteNetworkInterface',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

/** Lambda makes those calls with the function's role. This key is set only on calls from the function's own code. */
export const denyNetworkToCode = (): PolicyStatement =>
  new PolicyStatement({
    effect: Effect.DENY,
    actions: NETWORK_ACTIONS,
    resources: ['*'],
    conditions: { ArnLike: { 'lambda:SourceFunctionArn': 'arn:*:lambda:*:*:function:*' } },
  });

export interface Placement {
  vpc: IVpc;
  vpcSubnets?: SubnetSelection;
  securityGroups: ISecurityGroup[];
}

/** Every function gets the same subnets and groups, so that Lambda shares network interfaces between them. */
export function placeIn(scope: Construct, { vpc, subnets, securityGroups }: NetworkProps): Placement {
  const ownGroup = () => new SecurityGroup(scope, 'SecurityGroup', { vpc, description: 'Towpath functions' });
  return { vpc, vpcSubnets: subnets, securityGroups: securityGroups ? [...securityGroups] : [ownGroup()] };
}
