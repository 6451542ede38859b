import { serve } from '../../test/support/http-server.ts';
import { READER_ROLE_VARIABLE } from './config.ts';

it('reads load balancers and CloudWatch as the reader role', async () => {
  const role = 'arn:aws:iam::444455556666:role/reader';
  const credentials = `<AccessKeyId>assumed</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>`;
  const aws = await serve(({ body }, response) =>
    new URLSearchParams(body).get('RoleArn') === role
      ? response.end(
          `<AssumeRoleResponse><AssumeRoleResult><Credentials>${credentials}</Credentials></AssumeRoleResult></AssumeRoleResponse>`,
        )
      : response.writeHead(400).end(),
  );
  Object.assign(process.env, { AWS_ENDPOINT_URL: aws.url, [READER_ROLE_VARIABLE]: role });
  const { Elb } = await import('../traffic/elb.ts');
  const { alarms } = await import('../analysis/providers/cloudwatch-client.ts');
  const { signal } = new AbortController();

  await new Elb().targets('group', signal).catch(() => {});
  await alarms(['alarm'], signal).catch(() => {});
  await aws.stop();

  const signers = aws.requests.map(({ headers }) =>
    /Credential=(\w+)\/\d+\/[\w-]+\/(\w+)/.exec(headers.authorization!)!.slice(1).join(' to '),
  );
  expect(signers).toEqual([
    'local to sts',
    'assumed to elasticloadbalancing',
    'local to sts',
    'assumed to monitoring',
  ]);
});
