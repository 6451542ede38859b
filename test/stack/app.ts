import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Template } from 'aws-cdk-lib/assertions';
import { App } from 'aws-cdk-lib/core';
import { addStack } from '../../infra/aws/stack.ts';
import { serve } from '../support/http-server.ts';
import { scratch } from './synthesized.ts';

const newDirectory = () => mkdtempSync(join(scratch, 'out-'));
const templateIn = (directory: string) =>
  JSON.parse(readFileSync(join(directory, 'Towpath.template.json'), 'utf8'));

describe('the app in a clone', () => {
  const stackWith = (context: object) =>
    addStack(
      new App({
        outdir: newDirectory(),
        context: { 'aws:cdk:disable-asset-staging': true, ...context },
        builtinCloudFormationValidation: false,
      }),
    );

  it('synthesizes with cdk synth -c cluster=NAME, with no credentials and no call to AWS', async () => {
    const [output, aws] = [newDirectory(), await serve(() => ({}))];
    const { AWS_ACCESS_KEY_ID: _id, AWS_SECRET_ACCESS_KEY: _secret, ...env } = process.env;
    const args = ['synth', '--quiet', '--output', output, '-c', 'cluster=staging'];
    await promisify(execFile)('node_modules/.bin/cdk', args, {
      env: { ...env, AWS_ENDPOINT_URL: aws.url },
    }).finally(aws.stop);

    expect(aws.requests).toEqual([]);
    expect(templateIn(output).Parameters).not.toHaveProperty('ClusterName');
    expect(JSON.stringify(templateIn(output))).toContain(':cluster/staging');
  });

  it('leaves an unnamed cluster to a parameter with no default, and takes controllers and an intake', () => {
    const made = Template.fromStack(stackWith({ controllers: 'rollout,service', intake: 'webhook' }));

    expect(made.toJSON().Parameters.ClusterName).not.toHaveProperty('Default');
    made.resourceCountIs('AWS::Lambda::EventSourceMapping', 5);
    made.resourceCountIs('AWS::Lambda::Url', 1);
  });

  it('gives each cluster a stack of its own', () => {
    const names = ['eu-prod', 'eu_prod'].map(
      (cluster) => stackWith({ cluster, controllers: 'service' }).stackName,
    );

    expect(names).toEqual(['Towpath-eu-prod', expect.stringMatching(/^Towpath-eu-prod-[0-9a-f]{10}$/)]);
    expect(() => stackWith({ cluster: 'arn:aws:eks:x' })).toThrow('clusterName must be the name');
  });
});
