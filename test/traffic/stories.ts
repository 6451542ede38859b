// Each story takes a healthy Rollout to a healthy Rollout, while requests go on.

import { setTimeout as sleep } from 'node:timers/promises';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { refTo, timestamp } from '../../shared/kube/object.ts';
import { isReady, tagOf } from '../support/versions.ts';
import { NAME } from './providers.ts';
import { REPLICAS } from './scenario.ts';
import { steps } from './strategies.ts';
import type { User } from './user.ts';

const EXPERIMENT_WEIGHT = 20;

export const stories = {
  async release(user: User) {
    await user.releaseTo(0);
    for (const _pause of user.pauses) {
      await user.measure();
      await user.promote();
    }
    await user.measure();
  },

  /** From a canary's last step, where the stable version has no traffic. */
  async abort(user: User) {
    await user.releaseTo(2);
    await user.measure();
    await user.abort();
    await user.setImage(user.stable);
    await user.isHealthy();
  },

  async 'third-image'(user: User) {
    await user.releaseTo(1);
    await user.measure();
    await user.releaseTo(0);
    await user.measure();
    await user.promote({ full: true });
  },

  /** Up and down in mid-release, and back at rest. */
  async scale(user: User) {
    await user.releaseTo(0);
    for (const replicas of [2 * REPLICAS, REPLICAS / 2]) {
      await user.edit({ replicas });
      await user.measure();
    }
    await user.promote({ full: true });
    await user.edit({ replicas: REPLICAS });
    await user.isHealthy();
  },

  /** In mid-release, where a canary has a single pod. */
  async restart(user: User) {
    await user.releaseTo(0);
    // Kubernetes keeps whole seconds, and only pods from before that second are restarted.
    const restartAt = timestamp(new Date(Date.now() + 1000));
    await sleep(1000);
    await user.edit({ restartAt });
    await user.scenario.until(
      'the pods are restarted',
      () => user.scenario.rollout.status.restartedAt === restartAt,
    );
    await user.measure();
    await user.promote({ full: true });
  },

  async experiment(user: User) {
    const { scenario, stable } = user;
    const weight = user.isCanary && scenario.provider.weighsExperiments ? EXPERIMENT_WEIGHT : 0;
    const version = user.nextVersion();
    await (user.isCanary ? beginStep(user, version, weight) : beginAlone(user, version));
    const experiment = await scenario.until('the Experiment runs', () =>
      scenario.state.all(argoKinds.experiment).find(({ status }) => status?.phase === 'Running'),
    );
    const [pod] = user.pods.filter((each) => isReady(each) && tagOf(each.spec) === version);
    await scenario.measure({ [stable]: 100 - weight, [version]: weight });

    scenario.note('the Experiment ends');
    await scenario.kube.mergePatch(refTo(argoKinds.experiment, experiment), { spec: { duration: '1s' } });
    if (user.isCanary) {
      await user.isHealthy();
      await user.edit({ strategy: { canary: { steps } } }, 'the usual steps');
    }
    await scenario.until("the Experiment's pod has gone", () =>
      user.pods.every(({ metadata }) => metadata.uid !== pod?.metadata.uid),
    );
    await user.measure();
  },
};

function beginStep(user: User, version: string, weight: number): Promise<void> {
  const { scaleDownSeconds: scaleDownDelaySeconds } = user.scenario.setup;
  const templates = [{ name: 'trial', specRef: 'canary', weight: weight || undefined }];
  const experiment = { duration: '1h', templates, scaleDownDelaySeconds };
  return user.setImage(version, { strategy: { canary: { steps: [{ experiment }] } } });
}

/** Blue-green has no steps. These pods have the Rollout's labels, and must get none of its requests. */
function beginAlone({ scenario }: User, version: string): Promise<unknown> {
  const trial = {
    name: 'trial',
    selector: { matchLabels: { app: NAME } },
    template: scenario.templateFor(version),
  };
  return scenario.create(argoKinds.experiment, {
    metadata: { name: `trial-${version}` },
    spec: { duration: '1h', templates: [trial], scaleDownDelaySeconds: scenario.setup.scaleDownSeconds },
  });
}
