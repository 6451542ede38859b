import type { CloudFormationCustomResourceEvent as Event } from 'aws-lambda';
import { z } from 'zod';
import { installationName, shortHash } from '../../shared/delivery/names.ts';
import { install, type InstallChange, type Installer, uninstall } from '../../shared/install/installation.ts';
import {
  CHECK_TYPE,
  checkProperties,
  INSTALLATION_TYPE,
  installationProperties,
} from '../../shared/install/resources.ts';
import { readWebhookSecret } from '../../shared/install/webhook-secret.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { KubeClient } from '../../shared/kube/client.ts';
import { describeCluster, eksEndpoint } from '../../shared/kube/eks.ts';
import { obstacle } from './check.ts';

export interface Resource {
  /** When an update changes it, CloudFormation deletes the old resource once the rest of the stack has moved. */
  id: string;
  apply: () => Promise<InstallChange[]>;
  remove: () => Promise<InstallChange[]>;
}

export function resourceFor(event: Event): Resource {
  if (event.ResourceType === CHECK_TYPE) return clusterCheck(event);
  if (event.ResourceType === INSTALLATION_TYPE) return installation(event);
  throw new Error(`The installer does not serve ${event.ResourceType}`);
}

function clusterCheck(event: Event): Resource {
  const { ClusterName, InVpc } = propertiesOf(event, checkProperties);
  return {
    id: 'check',
    async apply() {
      const problem = obstacle(await describeCluster(ClusterName), InVpc === 'true');
      if (problem) throw new Error(problem);
      return [];
    },
    remove: async () => [],
  };
}

function installation(event: Event): Resource {
  const { ClusterName: name, Installation } = propertiesOf(event, installationProperties);
  // Without its unique ending, so that a stack made again under its old name takes over any leftovers.
  const stack = event.StackId.replace(/\/[^/]*$/, '');
  const id = shortHash([stack, event.LogicalResourceId, name, installationName(Installation.scope)]);
  const owner: Installer = { id, stack };

  async function inCluster(work: (kube: Kube) => Promise<InstallChange[]>) {
    const kube = new KubeClient(await eksEndpoint({ signIn: 'eks', name }));
    return work(kube).finally(() => kube.close());
  }
  return {
    id,
    async apply() {
      const [webhookUrl, holdingWebhookUrl] = [Installation.webhookUrl, Installation.holdingWebhookUrl].map(
        (url) => url && url + readWebhookSecret(),
      );
      return inCluster((kube) => install(kube, { ...Installation, webhookUrl, holdingWebhookUrl }, owner));
    },
    remove: () => inCluster((kube) => uninstall(kube, owner)),
  };
}

function propertiesOf<T>(event: Event, schema: z.ZodType<T>): T {
  const parsed = schema.safeParse(event.ResourceProperties);
  if (parsed.success) return parsed.data;
  throw new Error(`The properties are invalid: ${z.prettifyError(parsed.error)}`);
}
