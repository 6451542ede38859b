import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { argoLabels } from '../../shared/api/argo/names.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { controllerReference, timestamp } from '../../shared/kube/object.ts';
import { type Fleet, inTurns } from './fleet.ts';
import { addIngress, metricAt } from './shapes.ts';

export const NEIGHBOURS = 1000;
export const FINISHED_EXPERIMENTS = 100;
/** Of successful runs, and of failed ones. */
const HISTORY_LIMIT = 5;

const numbered = (prefix: string, length: number) =>
  Array.from({ length }, (_, index) => `${prefix}-${index}`);

/** Services, Ingresses and finished Experiments that no Rollout of the fleet has anything to do with. */
export async function addNeighbours(fleet: Fleet): Promise<void> {
  await inTurns(numbered('other', NEIGHBOURS), async (name) => {
    await fleet.create(kinds.service, {
      metadata: { name },
      spec: { clusterIP: 'None', ports: [{ port: 80 }] },
    });
    await addIngress(name, name, fleet);
  });
  await inTurns(numbered('trial', FINISHED_EXPERIMENTS), (name) => {
    const labels = { app: name };
    const template = { metadata: { labels }, spec: { containers: [{ name: 'app', image: 'shop:v0' }] } };
    const counts = { replicas: 0, updatedReplicas: 0, readyReplicas: 0, availableReplicas: 0 };
    return fleet.create(argoKinds.experiment, {
      metadata: { name, labels: { [argoLabels.podHash]: name } },
      spec: { templates: [{ name: 'old', selector: { matchLabels: labels }, template }] },
      status: { phase: 'Successful', templateStatuses: [{ name: 'old', status: 'Successful', ...counts }] },
    });
  });
}

/** As many finished runs as each Rollout keeps. */
export async function addHistory(fleet: Fleet, url: string): Promise<void> {
  await inTurns(fleet.names, async (name) => {
    const rollout = await fleet.rollouts.until(name, Boolean);
    const metadata = {
      labels: { app: name, [argoLabels.podHash]: rollout.status.stableRS },
      ownerReferences: [controllerReference(argoKinds.rollout, rollout)],
    };
    const at = timestamp(new Date());
    for (const phase of ['Successful', 'Failed']) {
      const measurements = Array.from({ length: 10 }, () => ({
        phase,
        value: 'true',
        startedAt: at,
        finishedAt: at,
      }));
      for (const run of numbered(`${name}-${phase.toLowerCase()}`, HISTORY_LIMIT)) {
        await fleet.create(argoKinds.analysisRun, {
          metadata: { ...metadata, name: run },
          spec: { metrics: [metricAt(url)] },
          status: {
            phase,
            startedAt: at,
            completedAt: at,
            metricResults: [{ name: 'health', phase, measurements }],
          },
        });
      }
    }
  });
}
