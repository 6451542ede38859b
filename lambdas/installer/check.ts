import type { Cluster } from '@aws-sdk/client-eks';

/** Why this stack could never sign in to the cluster, with the fix. We never change the cluster ourselves. */
export function obstacle(cluster: Cluster, inVpc: boolean): string | undefined {
  const { name, accessConfig, resourcesVpcConfig } = cluster;
  const { endpointPublicAccess = true, publicAccessCidrs = [], vpcId } = resourcesVpcConfig ?? {};

  if ((accessConfig?.authenticationMode ?? 'CONFIG_MAP') === 'CONFIG_MAP') {
    return (
      `The cluster ${name} has authentication mode CONFIG_MAP, which has no access entries. ` +
      `Switch it, which cannot be undone: aws eks update-cluster-config --name ${name} ` +
      '--access-config authenticationMode=API_AND_CONFIG_MAP. Or set accessEntries: false and map the roles in aws-auth'
    );
  }
  if (inVpc) return undefined;
  if (!endpointPublicAccess) {
    return `The cluster ${name} has only a private endpoint. Set network to ${vpcId}, or to a VPC connected to it`;
  }
  const narrow = publicAccessCidrs.filter((cidr) => !/\/[01]$/.test(cidr));
  if (narrow.length > 0 && narrow.length === publicAccessCidrs.length) {
    return (
      `The cluster ${name} admits only some addresses, and a function outside a VPC has no fixed one. ` +
      `Set network to ${vpcId}, or to a VPC whose NAT address is admitted`
    );
  }
  return undefined;
}
