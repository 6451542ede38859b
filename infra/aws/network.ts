import { type ISecurityGroup, type IVpc, SecurityGroup, type SubnetSelection } from 'aws-cdk-lib/aws-ec2';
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
