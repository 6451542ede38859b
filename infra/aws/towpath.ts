import { PermissionsBoundary } from 'aws-cdk-lib/aws-iam';
import { Stack } from 'aws-cdk-lib/core';
import { Construct } from 'constructs';
import { isReleaser } from '../../shared/catalog/delivery.ts';
import { NOTIFIER_CONCURRENCY, tellsNotifier } from '../../shared/catalog/notifier.ts';
import { NOTIFIER } from '../../shared/notify/bulletin.ts';
import { type Settings, SETTINGS_VARIABLE } from '../../shared/plan/settings.ts';
import { grantAwsAccess } from './aws-access.ts';
import { checkProps, hasWebhook } from './check-props.ts';
import { ClusterAccess } from './cluster-access.ts';
import { admitLogs } from './encryption.ts';
import { Functions } from './function.ts';
import { addWithHelm } from './helm.ts';
import { addInstaller } from './installer.ts';
import { addResync, addWatcher } from './intake.ts';
import { keptMetrics, Monitoring } from './monitoring/index.ts';
import { placeIn } from './network.ts';
import { outputNextSteps } from './outputs.ts';
import type { TowpathProps } from './props.ts';
import { ControllerQueues, KeyQueue } from './queue.ts';
import { scratchTable } from './table.ts';
import { addWebhook } from './webhook.ts';

/** Progressive delivery for one EKS cluster, with nothing running in it. */
export class Towpath extends Construct {
  constructor(parent: Construct, id: string, given: TowpathProps) {
    super(parent, id);
    const props = checkProps(given);
    const { reconcilerTimeout, resyncPeriod, encryptionKey, intake = 'watch' } = props;
    if (props.permissionsBoundary) PermissionsBoundary.of(this).apply(props.permissionsBoundary);
    if (encryptionKey) admitLogs(this, encryptionKey);

    const table = scratchTable(this, encryptionKey);
    const lanes = props.controllers.map((entry) => ({
      entry,
      keys: new ControllerQueues(this, `${entry.name}-queue`, { reconcilerTimeout, encryptionKey }),
    }));
    const mail =
      props.notifications !== false && props.controllers.some(isReleaser)
        ? new KeyQueue(this, `${NOTIFIER}-queue`, { reconcilerTimeout, encryptionKey })
        : undefined;
    const queueArns = lanes.map(({ keys }) => keys.queue.queueArn);
    const settings: Settings = {
      cluster: props.cluster,
      ...props.chosen,
      cloudWatchMetricsPerHour: props.analysisAccess?.cloudWatchMetricsPerHour,
      table: table.tableName,
      queues: Object.fromEntries(lanes.map(({ entry, keys }) => [entry.name, keys.queue.queueUrl])),
      notifierQueue: mail?.queue.queueUrl,
    };
    const functions = new Functions(this, {
      environment: {
        [SETTINGS_VARIABLE]: Stack.of(this).toJsonString(settings),
        ...keptMetrics(props.monitoring),
      },
      logRetention: props.logRetention,
      encryptionKey,
      placement: props.network && placeIn(this, props.network),
    });

    const webhook = hasWebhook(props)
      ? addWebhook(functions, queueArns, { encryptionKey, concurrency: props.concurrency?.webhook })
      : undefined;
    const access = new ClusterAccess(
      props,
      props.installer ? addInstaller(functions, props, webhook) : undefined,
    );

    const controllers = lanes.map(({ entry, keys }) => {
      const reconciler = access.admit(
        entry.needsHelm
          ? addWithHelm(functions, entry.name, props)
          : functions.add(entry.name, { timeout: reconcilerTimeout, memorySize: 1024 }),
      );
      reconciler.allow(['dynamodb:GetItem', 'dynamodb:UpdateItem'], [table.tableArn]);
      grantAwsAccess(reconciler, entry, given);
      keys.deliverTo(reconciler, entry.concurrency);
      if (mail && tellsNotifier(entry)) reconciler.allow(['sqs:SendMessage'], [mail.queue.queueArn]);
      return { entry, keys, reconciler };
    });
    const notifier = mail && {
      keys: mail,
      sender: access.admit(functions.add(NOTIFIER, { timeout: reconcilerTimeout, memorySize: 512 })),
    };
    notifier?.sender.allow(['dynamodb:GetItem', 'dynamodb:UpdateItem'], [table.tableArn]);
    notifier?.keys.deliverTo(notifier.sender, NOTIFIER_CONCURRENCY);
    const watcher = intake === 'webhook' ? undefined : access.admit(addWatcher(functions, queueArns, table));
    const queues = Object.fromEntries(lanes.map(({ entry, keys }) => [entry.name, keys.resyncQueue]));
    const resync = access.admit(
      addResync(functions, { queues, settings, table, period: resyncPeriod, keepActive: !!props.network }),
    );
    if (mail && props.network) resync.allow(['sqs:SendMessage'], [mail.queue.queueArn]);

    const inMembers = controllers
      .filter(({ entry }) => entry.memberAccess)
      .map(({ reconciler }) => reconciler);
    if (props.memberRoles?.length) {
      for (const fn of [...inMembers, watcher, resync]) fn?.allow(['sts:AssumeRole'], [...props.memberRoles]);
    }

    const subjects = { controllers, notifier, watcher, webhook: webhook?.handler, resync, resyncPeriod };
    new Monitoring(this, 'Monitoring', {
      ...subjects,
      alarmTopic: props.alarmTopic,
      level: props.monitoring,
    });

    outputNextSteps(this, { props, access, resync, webhook });
  }
}
