import { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { SignatureV4 } from '@smithy/signature-v4';
import { clientConfig } from '../runtime/aws-config.ts';
import type { Endpoint } from './transport.ts';

/** Signs in as this process's IAM role. A token lasts 15 minutes, and the transport renews it every minute. */
export async function eksEndpoint(name: string): Promise<Endpoint> {
  const eks = new EKSClient(clientConfig);
  const { cluster } = await eks.send(new DescribeClusterCommand({ name })).catch((cause: Error) => {
    throw new Error(`Cannot describe the EKS cluster ${name}: ${cause.name}: ${cause.message}`, { cause });
  });
  if (!cluster?.endpoint || !cluster.certificateAuthority?.data) {
    throw new Error(`The EKS cluster ${name} has no endpoint yet. Its status is ${cluster?.status}`);
  }
  const ca = Buffer.from(cluster.certificateAuthority.data, 'base64');
  return {
    server: cluster.endpoint,
    signIn: async () => ({ ca, headers: { authorization: `Bearer ${await token(name, eks.config)}` } }),
  };
}

/** A presigned STS GetCallerIdentity URL, which EKS calls to learn who we are. We never call STS ourselves. */
async function token(clusterName: string, config: EKSClient['config']): Promise<string> {
  const region = await config.region();
  const hostname = `sts.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
  const { credentials, sha256 } = config;
  const { query } = await new SignatureV4({ service: 'sts', region, credentials, sha256 }).presign(
    {
      method: 'GET',
      protocol: 'https:',
      hostname,
      path: '/',
      query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
      headers: { host: hostname, 'x-k8s-aws-id': clusterName },
    },
    { expiresIn: 60 },
  );
  const url = `https://${hostname}/?${new URLSearchParams(query as Record<string, string>).toString()}`;
  return `k8s-aws-v1.${Buffer.from(url).toString('base64url')}`;
}
