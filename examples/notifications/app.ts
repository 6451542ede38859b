// Towpath with two SNS topics: one for its own alarms, and one for releases that go wrong.
// Copy it into a CDK app that has Towpath installed, and subscribe to the topics that it prints.
import { Rule, RuleTargetInput } from 'aws-cdk-lib/aws-events';
import { SnsTopic } from 'aws-cdk-lib/aws-events-targets';
import { ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { App, CfnOutput, Stack } from 'aws-cdk-lib/core';
import { Towpath } from 'towpath';

export const app = new App();
const stack = new Stack(app, 'Towpath');

const alarms = new Topic(stack, 'Alarms', { enforceSSL: true });
// A topic with a policy of its own admits only those whom it names.
alarms.grantPublish(
  new ServicePrincipal('cloudwatch.amazonaws.com', {
    conditions: { StringEquals: { 'aws:SourceAccount': stack.account } },
  }),
);
new Towpath(stack, 'Towpath', { clusterName: 'prod', alarmTopic: alarms });

const releases = new Topic(stack, 'Releases', { enforceSSL: true });
new Rule(stack, 'BadReleases', {
  eventPattern: {
    source: ['towpath'],
    detailType: ['Towpath Transition'],
    detail: { version: [1], transition: ['aborted', 'analysis-failed'] },
  },
  targets: [new SnsTopic(releases, { message: RuleTargetInput.fromEventPath('$.detail') })],
});

new CfnOutput(stack, 'AlarmTopic', { value: alarms.topicArn });
new CfnOutput(stack, 'ReleaseTopic', { value: releases.topicArn });
