import { KubeError } from '../../shared/kube/errors.ts';
import { serve } from '../../test/support/http-server.ts';
import { obstacle } from './check.ts';
import { patiently } from './patiently.ts';
import { respond } from './respond.ts';

process.env.POWERTOOLS_LOG_LEVEL = 'SILENT';
const { handler } = await import('./handler.ts');

describe('the cluster check', () => {
  const cluster = (resourcesVpcConfig: object, authenticationMode: any = 'API_AND_CONFIG_MAP') => ({
    name: 'prod',
    accessConfig: { authenticationMode },
    resourcesVpcConfig: { vpcId: 'vpc-1', endpointPublicAccess: true, ...resourcesVpcConfig },
  });

  it.each([[['0.0.0.0/0']], [['0.0.0.0/1', '128.0.0.0/1']]])(
    'passes an endpoint open to %j',
    (publicAccessCidrs) => {
      expect(obstacle(cluster({ publicAccessCidrs }), false)).toBeUndefined();
    },
  );

  it.each([{ endpointPublicAccess: false }, { publicAccessCidrs: ['203.0.113.0/24'] }])(
    'asks for a VPC with %j',
    (config) => {
      expect(obstacle(cluster(config), false)).toContain('Set network to vpc-1');
      expect(obstacle(cluster(config), true)).toBeUndefined();
    },
  );

  it('takes a cluster that names no mode for one with no access entries', () => {
    expect(obstacle({ name: 'prod' }, true)).toContain('aws eks update-cluster-config --name prod');
  });
});

it('tries again when not yet authorized, and not when the request is at fault', async () => {
  const statuses = [403, 422, 500];
  const work = () => Promise.reject(new KubeError(statuses.shift()!, 'no'));
  await expect(patiently(work, new AbortController().signal)).rejects.toMatchObject({ status: 422 });
});

describe('the answer to CloudFormation', () => {
  const ids = { StackId: 'stack/a/b', RequestId: 'request', LogicalResourceId: 'Installation' };

  it('is sent again after a fault, and stays within 4,096 bytes', async () => {
    const s3 = await serve((_request, response, count) => response.writeHead(count === 1 ? 503 : 200).end());
    await respond({ ...ids, ResponseURL: s3.url } as any, {
      Status: 'FAILED',
      PhysicalResourceId: 'id',
      Reason: '\0'.repeat(5000),
    });
    await s3.stop();
    expect(s3.requests).toHaveLength(2);
    expect(Buffer.byteLength(s3.requests[1]!.body)).toBeLessThanOrEqual(4096);
  });

  it.each([
    ['Create', 'Custom::Other', 'FAILED', 'does not serve Custom::Other'],
    ['Update', 'Custom::TowpathInstallation', 'FAILED', 'The properties are invalid'],
    ['Delete', 'Custom::TowpathInstallation', 'SUCCESS', 'The properties are invalid'],
  ])('comes even for a malformed %s of %s', async (RequestType, ResourceType, Status, reason) => {
    const s3 = await serve(() => ({}));
    const event = {
      ...ids,
      RequestType,
      ResourceType,
      PhysicalResourceId: 'id',
      ResponseURL: s3.url,
      ResourceProperties: {},
    };
    await handler(event as any, { getRemainingTimeInMillis: () => 60_000 } as any);
    await s3.stop();
    expect(s3.requests.map(({ body }) => JSON.parse(body))).toMatchObject([
      { ...ids, Status, Reason: expect.stringContaining(reason) },
    ]);
  });
});
