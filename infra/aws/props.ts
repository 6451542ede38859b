import { Duration, Token } from 'aws-cdk-lib/core';
import { z } from 'zod';
import type { ControllerEntry } from '../../shared/catalog/entry.ts';
import { chooseControllers } from '../../shared/install/controllers.ts';
import { type Outbound, type Scope, type Settings, settingsSchema } from '../../shared/runtime/settings.ts';

export const CLUSTER_NAME_PATTERN = '^[0-9A-Za-z][A-Za-z0-9_-]{0,99}$';
/** Lambda allows 4 KB for a function's whole environment, which also holds every queue's URL. */
const MAX_CHOSEN_BYTES = 2500;

export interface TowpathProps {
  /** The name of an existing EKS cluster in this account and region. */
  readonly clusterName: string;
  /**
   * The controllers to run, by name.
   * @default the Argo Rollouts controllers
   */
  readonly controllers?: readonly string[];
  /**
   * Which objects are ours.
   * @default every namespace, and objects with no Argo instance id
   */
  readonly scope?: Scope;
  /**
   * The most simultaneous invocations, by controller name: 2 to 1,000. It bounds the load on the API server.
   * @default each controller's own
   */
  readonly concurrency?: Readonly<Record<string, number>>;
  /**
   * How often every object is reconciled even if nothing has changed, in whole minutes.
   * @default 15 minutes
   */
  readonly resyncPeriod?: Duration;
  /**
   * The longest one reconcile may run: 5 to 120 seconds. A crashed one holds up its object for about this long.
   * @default 60 seconds
   */
  readonly reconcilerTimeout?: Duration;
  /**
   * Wait until AWS reports an ALB's weights and healthy targets before a Rollout goes on. Lets the rollout
   * function describe every load balancer in the account.
   * @default false
   */
  readonly verifyTargetGroups?: boolean;
  /**
   * Where metric providers may connect, and addresses to use in place of those that templates name.
   * @default anywhere but loopback and link-local addresses; Services through the API server's proxy
   */
  readonly outbound?: Outbound;
  /**
   * The namespace that holds the Secrets of metric providers, such as `datadog`.
   * @default argo-rollouts
   */
  readonly argoNamespace?: string;
  /**
   * The ARNs of the roles that a Prometheus metric may name as `sigv4.roleArn`.
   * @default none
   */
  readonly analysisRoles?: readonly string[];
}

export interface CheckedProps {
  clusterName: string;
  /** With the concurrency that applies. */
  controllers: ControllerEntry[];
  /** The props that reach the functions as they are. */
  chosen: Pick<Settings, 'scope' | 'outbound' | 'argoNamespace'>;
  resyncPeriod: Duration;
  reconcilerTimeout: Duration;
}

/** Applies the defaults, and throws on anything that would otherwise fail only when deployed. */
export function checkProps(props: TowpathProps): CheckedProps {
  const { clusterName, concurrency = {} } = props;
  const { resyncPeriod = Duration.minutes(15), reconcilerTimeout = Duration.seconds(60) } = props;
  const controllers = chooseControllers(props.controllers);

  if (!Token.isUnresolved(clusterName) && !new RegExp(CLUSTER_NAME_PATTERN).test(clusterName ?? '')) {
    throw new Error(`clusterName must be the name of an EKS cluster, not ${JSON.stringify(clusterName)}`);
  }
  for (const [name, limit] of Object.entries(concurrency)) {
    if (!controllers.some((controller) => controller.name === name)) {
      throw new Error(`concurrency names ${JSON.stringify(name)}, which is not an enabled controller`);
    }
    checkWhole(`concurrency.${name}`, limit, 2, 1000);
  }
  checkWhole('resyncPeriod, in minutes,', resyncPeriod.toMinutes({ integral: false }), 1, 24 * 60);
  checkWhole('reconcilerTimeout, in seconds,', reconcilerTimeout.toSeconds({ integral: false }), 5, 120);
  const chosen = {
    scope: checkSetting('scope', settingsSchema.shape.scope, props.scope),
    outbound: checkSetting('outbound', settingsSchema.shape.outbound, props.outbound),
    argoNamespace: checkSetting('argoNamespace', settingsSchema.shape.argoNamespace, props.argoNamespace),
  };
  const bytes = Buffer.byteLength(JSON.stringify(chosen));
  if (bytes > MAX_CHOSEN_BYTES) {
    throw new Error(
      `scope and outbound take ${bytes} bytes, and the limit is ${MAX_CHOSEN_BYTES}: list fewer namespaces or hosts`,
    );
  }

  return {
    clusterName,
    controllers: controllers.map((entry) => ({
      ...entry,
      concurrency: concurrency[entry.name] ?? entry.concurrency,
    })),
    chosen,
    resyncPeriod,
    reconcilerTimeout,
  };
}

function checkSetting<T>(name: string, schema: z.ZodType<T>, value: unknown): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  throw new Error(`${name} is invalid: ${z.prettifyError(parsed.error)}`);
}

function checkWhole(name: string, value: number, least: number, most: number): void {
  if (Number.isInteger(value) && value >= least && value <= most) return;
  throw new Error(`${name} must be a whole number from ${least} to ${most}, not ${value}`);
}
