import { realpathSync } from 'node:fs';
import { AttributeType, BillingMode, Table } from 'aws-cdk-lib/aws-dynamodb';
import { Duration, RemovalPolicy, Stack } from 'aws-cdk-lib/core';
import { Construct } from 'constructs';
import type { AwsAccess } from '../../shared/catalog/entry.ts';
import { rollout } from '../../shared/catalog/rollout.ts';
import { type Settings, SETTINGS_VARIABLE } from '../../shared/runtime/settings.ts';
import { BUNDLES } from '../bundles.ts';
import { TowpathFunction } from './function.ts';
import { checkProps, type TowpathProps } from './props.ts';
import { KeyQueue } from './queue.ts';
import { invokeEvery } from './schedule.ts';

/** A watcher outlives its period by a minute, which is how late a schedule may fire. */
const WATCHER_PERIOD = Duration.minutes(5);
const WATCHER_TIMEOUT = Duration.minutes(6);
const RESYNC_TIMEOUT = Duration.minutes(5);
const MAX_RESYNC_SPREAD = Duration.minutes(10);

/** These take no resource but `*`. */
const VERIFY_ACTIONS = ['LoadBalancers', 'Listeners', 'Rules', 'Tags', 'TargetHealth'].map(
  (subject) => `elasticloadbalancing:Describe${subject}`,
);

/** Progressive delivery for one EKS cluster, with nothing running in it. */
export class Towpath extends Construct {
  constructor(parent: Construct, id: string, props: TowpathProps) {
    super(parent, id);
    const { clusterName, controllers, chosen, resyncPeriod, reconcilerTimeout } = checkProps(props);
    const stack = Stack.of(this);
    const bundles = realpathSync(BUNDLES);
    const clusterArn = stack.formatArn({ service: 'eks', resource: 'cluster', resourceName: clusterName });

    // Leases and checkpoints only: the cluster holds all progress, so there is nothing here to keep.
    const table = new Table(this, 'Table', {
      partitionKey: { name: 'id', type: AttributeType.STRING },
      timeToLiveAttribute: 'ttl',
      billingMode: BillingMode.PAY_PER_REQUEST,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    const lanes = controllers.map((entry) => ({
      entry,
      keys: new KeyQueue(this, `${entry.name}-queue`, { reconcilerTimeout }),
    }));
    const settings: Settings = {
      cluster: { signIn: 'eks', name: clusterName },
      ...chosen,
      table: table.tableName,
      queues: Object.fromEntries(lanes.map(({ entry, keys }) => [entry.name, keys.queue.queueUrl])),
      verifyTargetGroups: props.verifyTargetGroups,
    };
    const environment = { [SETTINGS_VARIABLE]: stack.toJsonString(settings) };

    const addFunction = (name: string, size: { timeout: Duration; memorySize: number }) => {
      const added = new TowpathFunction(this, name, { name, bundles, environment, ...size });
      added.allow(['eks:DescribeCluster'], [clusterArn]);
      return added;
    };

    const resourcesOf = ({ on }: AwsAccess): string[] => {
      if (on === 'analysisRoles') return [...(props.analysisRoles ?? [])];
      return [on === '*' ? on : stack.formatArn({ ...on, region: '*', resourceName: '*' })];
    };

    for (const { entry, keys } of lanes) {
      const reconciler = addFunction(entry.name, { timeout: reconcilerTimeout, memorySize: 1024 });
      reconciler.allow(['dynamodb:GetItem', 'dynamodb:UpdateItem'], [table.tableArn]);
      if (entry.name === rollout.name && props.verifyTargetGroups) reconciler.allow(VERIFY_ACTIONS, ['*']);
      for (const access of entry.awsAccess ?? []) {
        const resources = resourcesOf(access);
        if (resources.length > 0) reconciler.allow(access.actions, resources);
      }
      keys.deliverTo(reconciler, entry.concurrency);
    }

    const queueArns = lanes.map(({ keys }) => keys.queue.queueArn);
    // The watcher is billed around the clock, so it is the smallest.
    const watcher = addFunction('watcher', { timeout: WATCHER_TIMEOUT, memorySize: 256 });
    watcher.allow(['sqs:SendMessage'], queueArns);
    watcher.allow(['dynamodb:GetItem', 'dynamodb:PutItem'], [table.tableArn]);
    invokeEvery(WATCHER_PERIOD, watcher);

    const resync = addFunction('resync', { timeout: RESYNC_TIMEOUT, memorySize: 512 });
    resync.allow(['sqs:SendMessage'], queueArns);
    // One round's keys have all arrived before the next round starts.
    const spreadSeconds = Math.min((resyncPeriod.toSeconds() * 2) / 3, MAX_RESYNC_SPREAD.toSeconds());
    invokeEvery(resyncPeriod, resync, { spreadSeconds });
  }
}
