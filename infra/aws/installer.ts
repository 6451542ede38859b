import { CustomResource, Duration, Stack } from 'aws-cdk-lib/core';
import type { z } from 'zod';
import { shortHash } from '../../shared/delivery/names.ts';
import { COMMAND, contentsOf } from '../../shared/install/installation.ts';
import { groupOf } from '../../shared/install/rbac.ts';
import {
  CHECK_TYPE,
  type checkProperties,
  INSTALLATION_TYPE,
  type installationProperties,
} from '../../shared/install/resources.ts';
import type { CheckedProps } from './check-props.ts';
import { accessEntry, allowDescribe } from './cluster-access.ts';
import type { Functions } from './function.ts';
import type { WebhookIntake } from './webhook.ts';

const TIMEOUT = Duration.minutes(4);
/** For an answer that never comes. It leaves room for a second attempt, and the default is an hour. */
const SERVICE_TIMEOUT = Duration.minutes(10);

/** Checks the cluster, then makes the installer its administrator, then installs. Returns that last step. */
export function addInstaller(
  functions: Functions,
  props: CheckedProps,
  webhook?: WebhookIntake,
): CustomResource {
  const { clusterName: ClusterName, network, controllers, chosen } = props;
  const installation = {
    controllers: controllers.map(({ name }) => name),
    scope: chosen.scope,
    webhookUrl: (chosen.intake ?? 'watch') === 'watch' ? undefined : webhook?.url,
    holdingWebhookUrl: chosen.holdingWebhook ? webhook?.url : undefined,
  };
  // Its requests name the cluster, since the removal of an old resource may be about an old cluster.
  const installer = functions.add('installer', { timeout: TIMEOUT, memorySize: 1024, environment: {} });
  allowDescribe(installer, ClusterName);
  webhook?.shareSecretWith(installer);
  const served = { serviceToken: installer.function.functionArn, serviceTimeout: SERVICE_TIMEOUT };

  const check = new CustomResource(installer, 'Check', {
    ...served,
    resourceType: CHECK_TYPE,
    properties: { ClusterName, InVpc: network ? 'true' : 'false' } satisfies z.input<typeof checkProperties>,
  });

  // No narrower policy of EKS's can write CRDs and ClusterRoles.
  const policyArn = `arn:${Stack.of(installer).partition}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy`;
  const entry = accessEntry(installer, {
    clusterName: ClusterName,
    username: groupOf(installer.name),
    accessPolicies: [{ policyArn, accessScope: { type: 'cluster' } }],
  });
  entry.node.addDependency(check);

  const installed = new CustomResource(installer, 'Installation', {
    ...served,
    resourceType: INSTALLATION_TYPE,
    properties: {
      ClusterName,
      Installation: installation,
      Digest: shortHash(Stack.of(installer).resolve(contentsOf(installation, COMMAND))),
    } satisfies z.input<typeof installationProperties>,
  });
  installed.node.addDependency(entry);
  return installed;
}
