import { App, CfnParameter, Stack } from 'aws-cdk-lib/core';
import { CLUSTER_NAME_PATTERN } from './check-props.ts';
import { Towpath } from './towpath.ts';

const app = new App();
const cluster = app.node.tryGetContext('cluster') as string | undefined;
const stack = new Stack(app, 'Towpath', { description: 'Towpath: progressive delivery for an EKS cluster' });

// With no default, CloudFormation refuses a first deploy that names no cluster, while synth still works.
const askForCluster = () =>
  new CfnParameter(stack, 'ClusterName', {
    description: 'The name of the EKS cluster. With the CDK, pass -c cluster=NAME instead.',
    allowedPattern: CLUSTER_NAME_PATTERN,
  }).valueAsString;

new Towpath(stack, 'Towpath', { clusterName: cluster ?? askForCluster() });
