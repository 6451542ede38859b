import { X509Certificate } from 'node:crypto';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Duration, Token } from 'aws-cdk-lib/core';
import { z } from 'zod';
import { batch } from '../../shared/catalog/batch.ts';
import type { ControllerEntry } from '../../shared/catalog/entry.ts';
import { catalog } from '../../shared/catalog/index.ts';
import { rollout } from '../../shared/catalog/rollout.ts';
import { chooseControllers } from '../../shared/install/controllers.ts';
import { type Settings, settingsSchema } from '../../shared/plan/settings.ts';
import type { AnalysisAccessProps, NetworkProps, RemoteClusterProps, TowpathProps } from './props.ts';

export const CLUSTER_NAME_PATTERN = '^[0-9A-Za-z][A-Za-z0-9_-]{0,99}$';
const REPOSITORY_ARN = /^arn:[\w-]+:ecr:[\w-]+:\d{12}:repository\/[^\s*?]+$/;
const WORKSPACE_ARN = /^arn:[\w-]+:aps:[\w-]+:\d{12}:workspace\/[^\s*?]+$/;
const ROLE_ARN = /^arn:[\w-]+:iam::\d{12}:role\/[^\s*?]+$/;

/** The props that reach the functions as they are. */
const chosenSchema = settingsSchema.pick({
  intake: true,
  holdingWebhook: true,
  scope: true,
  outbound: true,
  argoNamespace: true,
  chartScope: true,
  verifyTargetGroups: true,
  ignoreArgoLease: true,
  selfServiceNotifications: true,
});

/** For an app in JavaScript, where nothing else would notice a misspelt `permissionsBoundary`. */
const KNOWN = Object.keys({
  ...chosenSchema.shape,
  clusterName: true,
  controllers: true,
  notifications: true,
  concurrency: true,
  resyncPeriod: true,
  reconcilerTimeout: true,
  analysisRoles: true,
  analysisAccess: true,
  monitoring: true,
  chartRepositories: true,
  memberRoles: true,
  network: true,
  remoteCluster: true,
  installer: true,
  accessEntries: true,
  permissionsBoundary: true,
  encryptionKey: true,
  logRetention: true,
  alarmTopic: true,
} satisfies Record<keyof TowpathProps, unknown>);

/** Props that would do nothing without a controller that uses them. */
const NEEDS: [prop: keyof TowpathProps, uses: (entry: ControllerEntry) => unknown][] = [
  ['verifyTargetGroups', ({ name }) => name === rollout.name],
  ['analysisRoles', ({ awsAccess }) => awsAccess?.some(({ on }) => on === 'analysisRoles')],
  ['analysisAccess', ({ awsAccess }) => awsAccess],
  ['chartScope', ({ needsHelm }) => needsHelm],
  ['chartRepositories', ({ needsHelm }) => needsHelm],
  ['memberRoles', ({ memberAccess }) => memberAccess],
];

type Defaulted = 'resyncPeriod' | 'reconcilerTimeout' | 'installer' | 'accessEntries' | 'logRetention';

export interface CheckedProps
  extends Omit<TowpathProps, 'controllers' | Defaulted>, Required<Pick<TowpathProps, Defaulted>> {
  /** With the concurrency that applies. */
  controllers: ControllerEntry[];
  chosen: z.infer<typeof chosenSchema>;
  cluster: Settings['cluster'];
}

/** Applies the defaults, and throws on anything that would otherwise fail only when deployed. */
export function checkProps(props: TowpathProps): CheckedProps {
  const { clusterName, remoteCluster: remote, logRetention = RetentionDays.ONE_MONTH } = props;
  const { resyncPeriod = Duration.minutes(15), reconcilerTimeout = Duration.seconds(60) } = props;

  checkKnown('', props, KNOWN);
  checkKnown('network.', props.network, ['vpc', 'subnets', 'securityGroups']);
  checkKnown('remoteCluster.', remote, ['endpoint', 'certificateAuthority', 'readerRole']);
  if (!fits(clusterName, new RegExp(CLUSTER_NAME_PATTERN))) {
    throw new Error(`clusterName must be the name of an EKS cluster, not ${JSON.stringify(clusterName)}`);
  }
  checkWhole('resyncPeriod, in minutes,', resyncPeriod.toMinutes({ integral: false }), 1, 24 * 60);
  checkWhole('reconcilerTimeout, in seconds,', reconcilerTimeout.toSeconds({ integral: false }), 5, 120);
  if (typeof logRetention !== 'number' || !(logRetention in RetentionDays)) {
    throw new Error(`logRetention must be one of RetentionDays, such as ONE_WEEK, not ${logRetention}`);
  }
  if (props.encryptionKey && 'aliasName' in props.encryptionKey) {
    throw new Error(
      'encryptionKey is an alias, which IAM policies cannot name: use Key.fromLookup or Key.fromKeyArn',
    );
  }
  checkRoles('analysisRoles', props.analysisRoles);
  checkAnalysisAccess(props.analysisAccess);
  if (!['full', 'essential'].includes(props.monitoring ?? 'full'))
    throw new Error(`monitoring must be full or essential, not ${JSON.stringify(props.monitoring)}`);
  checkRoles('memberRoles', props.memberRoles);
  if (props.holdingWebhook && !chooseControllers(props.controllers).includes(batch)) {
    throw new Error(
      'holdingWebhook is set, but nothing would release what it holds: add batch to controllers',
    );
  }
  const notRepository = props.chartRepositories?.find((arn) => !fits(arn, REPOSITORY_ARN));
  if (notRepository !== undefined) {
    throw new Error(
      `chartRepositories must list whole ARNs of ECR repositories, not ${JSON.stringify(notRepository)}`,
    );
  }
  if (props.selfServiceNotifications && props.notifications === false)
    throw new Error('selfServiceNotifications is set, but notifications are off');
  if (props.network) checkNetwork(props.network);

  return {
    ...props,
    ...checkWayIn(props),
    resyncPeriod,
    reconcilerTimeout,
    logRetention,
    controllers: checkControllers(props),
    chosen: checkChosen(props),
    cluster: { signIn: 'eks', name: clusterName, endpoint: remote && checkEndpoint(remote) },
  };
}

function checkKnown(prefix: string, given: object | undefined, known: string[]): void {
  const unknown = Object.keys(given ?? {}).find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new Error(`${prefix}${unknown} is not a prop of Towpath: choose from ${known.toSorted().join(', ')}`);
}

function checkRoles(prop: string, arns: readonly string[] = []): void {
  const notRole = arns.find((arn) => !fits(arn, ROLE_ARN));
  if (notRole === undefined) return;
  throw new Error(`${prop} must list whole role ARNs, with no wildcard, not ${JSON.stringify(notRole)}`);
}

function checkAnalysisAccess(access: AnalysisAccessProps = {}): void {
  checkKnown('analysisAccess.', access, ['cloudWatch', 'cloudWatchMetricsPerHour', 'prometheusWorkspaces']);
  const { cloudWatch = true, cloudWatchMetricsPerHour = 1, prometheusWorkspaces = [] } = access;
  if (typeof cloudWatch !== 'boolean')
    throw new Error(`analysisAccess.cloudWatch must be true or false, not ${JSON.stringify(cloudWatch)}`);
  checkWhole('analysisAccess.cloudWatchMetricsPerHour', cloudWatchMetricsPerHour, 1, 1e9);
  const other = prometheusWorkspaces.find((arn) => !fits(arn, WORKSPACE_ARN));
  if (other === undefined) return;
  throw new Error(
    `analysisAccess.prometheusWorkspaces must list whole ARNs of workspaces, not ${JSON.stringify(other)}`,
  );
}

export const hasWebhook = ({
  intake = 'watch',
  holdingWebhook,
}: Pick<TowpathProps, 'intake' | 'holdingWebhook'>): boolean => intake !== 'watch' || !!holdingWebhook;

function checkControllers(props: TowpathProps): ControllerEntry[] {
  const { concurrency = {} } = props;
  const controllers = chooseControllers(props.controllers);
  const isOn = (name: string) => controllers.some((controller) => controller.name === name);
  for (const [prop, uses] of NEEDS) {
    if ([props[prop]].flat().some(Boolean) && !controllers.some(uses)) {
      const users = catalog.filter(uses).map(({ name }) => name);
      throw new Error(`${prop} is set, but would do nothing: add ${users.join(' or ')} to controllers`);
    }
  }
  for (const [name, limit] of Object.entries(concurrency)) {
    if (name === 'webhook' && !hasWebhook(props))
      throw new Error('concurrency names "webhook", but there is none');
    if (name !== 'webhook' && !isOn(name)) {
      throw new Error(`concurrency names ${JSON.stringify(name)}, which is not an enabled controller`);
    }
    checkWhole(`concurrency.${name}`, limit, 2, 1000);
  }
  return controllers.map((entry) => ({
    ...entry,
    concurrency: concurrency[entry.name] ?? entry.concurrency,
  }));
}

function checkChosen(props: TowpathProps): CheckedProps['chosen'] {
  const parsed = chosenSchema.safeParse(props);
  if (parsed.success) return parsed.data;
  throw new Error(`${String(parsed.error.issues[0]?.path[0])} is invalid: ${z.prettifyError(parsed.error)}`);
}

function checkWayIn(props: TowpathProps): Pick<CheckedProps, 'installer' | 'accessEntries'> {
  const { remoteCluster: remote, accessEntries = !remote, installer = accessEntries } = props;
  if (remote && accessEntries) {
    throw new Error(
      "accessEntries cannot be made in another account: leave it out, and run the commands in the stack's outputs",
    );
  }
  if (installer && !accessEntries) {
    throw new Error(
      'installer needs an access entry, which this stack cannot make: leave it out, and run towpath install',
    );
  }
  if (remote && !remote.readerRole && props.verifyTargetGroups) {
    throw new Error(
      "verifyTargetGroups reads load balancers in the cluster's account: set remoteCluster.readerRole",
    );
  }
  return { installer, accessEntries };
}

function checkEndpoint({ endpoint: url, certificateAuthority: ca }: RemoteClusterProps) {
  const fix = (field: string) =>
    `copy the output of aws eks describe-cluster --query cluster.${field} --output text`;
  if (!fits(url, /^https:\/\/[\w.-]+(:\d+)?\/?$/)) {
    throw new Error(`remoteCluster.endpoint must be an https URL with no path: ${fix('endpoint')}`);
  }
  try {
    // A token fails here too, as it should: its size could not be checked against Lambda's limit.
    new X509Certificate(Buffer.from(ca, 'base64'));
    z.base64().parse(ca);
  } catch (cause) {
    const advice = fix('certificateAuthority.data');
    throw new Error(`remoteCluster.certificateAuthority must be a certificate in base64: ${advice}`, {
      cause,
    });
  }
  return { url, ca };
}

function checkNetwork({ vpc, subnets, securityGroups }: NetworkProps): void {
  if (!vpc) throw new Error("network needs a vpc: pass the cluster's, from Vpc.fromLookup");
  if (securityGroups) checkWhole('the length of network.securityGroups', securityGroups.length, 1, 5);
  const selected = vpc.selectSubnets(subnets);
  if (selected.isPendingLookup) return;
  if (selected.hasPublic || selected.subnetIds.length === 0) {
    throw new Error('network.subnets must select private subnets, since a function gets no public address');
  }
}

/** A token is known only on deploy, so it passes. */
const fits = (text: string, pattern: RegExp): boolean => Token.isUnresolved(text) || pattern.test(text ?? '');

function checkWhole(name: string, value: number, least: number, most: number): void {
  if (Number.isInteger(value) && value >= least && value <= most) return;
  throw new Error(`${name} must be a whole number from ${least} to ${most}, not ${value}`);
}
