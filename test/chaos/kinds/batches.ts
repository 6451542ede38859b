import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kusionAnnotations } from '../../../shared/api/kusionstack/names.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { demand } from '../../simulation/model/world.ts';
import { isReady, livePods, tagOf, untilPods } from '../../support/versions.ts';
import { DOOMED, type KindOfRelease, slowPod } from '../tenant.ts';

const REPLICAS = 4;
const BEFORE_BREAKPOINT = 2;

const isUnderWay = ({ status }: any) => !['Succeeded', 'Canceled'].includes(status?.phase);

/** A StatefulSet under a KusionStack Rollout. */
export const batches: KindOfRelease = {
  name: 'batches',
  controllers: ['batch'],
  servesHttp: true,
  history: [kinds.pod, kusionKinds.run],

  async deploy(tenant) {
    const metadata = { name: 'web' };
    const steps = [{ replicas: 1 }, { replicas: BEFORE_BREAKPOINT }, { replicas: '100%', breakpoint: true }];
    const workloadRef = { apiVersion: 'apps/v1', kind: 'StatefulSet', match: { names: [metadata] } };
    const pods = { selector: { matchLabels: { app: 'web' } }, template: slowPod('v1') };
    await tenant.create(kinds.statefulSet, {
      metadata,
      spec: { ...pods, replicas: REPLICAS, podManagementPolicy: 'Parallel' },
    });
    await tenant.create(kusionKinds.strategy, { metadata, batch: { batches: steps } });
    await tenant.create(kusionKinds.rollout, { metadata, spec: { workloadRef, strategyRef: 'web' } });
    await tenant.routeToEveryPod();

    let [versions, stable] = [1, 'v1'];
    const setTag = (tag: string) =>
      tenant.patch(kinds.statefulSet, 'web', { spec: { template: slowPod(tag) } });
    const run = async () => (await tenant.list(kusionKinds.run)).find(isUnderWay);
    const command = (text: string) =>
      tenant.patch(kusionKinds.rollout, 'web', {
        metadata: { annotations: { [kusionAnnotations.command]: text } },
      });

    async function restsAt(tag: string) {
      await untilPods(tenant, { [(stable = tag)]: REPLICAS });
      await tenant.until('no run is under way, and the next change would be held', async () => {
        const { spec } = await tenant.get(kinds.statefulSet, 'web');
        const isHeld = spec.updateStrategy.rollingUpdate?.partition >= REPLICAS;
        return isHeld && !(await run()) && (await livePods(tenant)).every(isReady);
      });
    }
    await restsAt('v1');

    return {
      async continued() {
        const tag = `v${++versions}`;
        await setTag(tag);
        await tenant.until(
          'the run is at its breakpoint',
          async () => (await run()).status.phase === 'Paused',
        );
        await command('continue');
        await restsAt(tag);
      },
      async 'canceled and reverted'() {
        await setTag(`v${++versions}${DOOMED}`);
        const { name } = (await tenant.until('there is a run', run)).metadata;
        await tenant.dawdle();
        await command('cancel');
        await tenant.until(
          'it is canceled',
          async () => (await tenant.get(kusionKinds.run, name)).status.phase === 'Canceled',
        );
        await setTag(stable);
        // Whether the way back needs a run depends on how far the canceled one had got.
        await tenant.until('every pod is back', async () => {
          const current = await run();
          if (current?.status.phase === 'Paused') await command('continue');
          return !current && (await livePods(tenant)).every(({ spec }) => tagOf(spec) === stable);
        });
        await restsAt(stable);
      },
    };
  },

  referee() {
    let hasBeenUp = false;
    return (state) => {
      const pods = state.all(kinds.pod);
      const ready = pods.filter(isReady).length;
      hasBeenUp ||= ready === REPLICAS;
      demand(
        !hasBeenUp || ready >= REPLICAS - BEFORE_BREAKPOINT,
        'Only a batch is ever down',
        () => `${ready} pods are ready`,
      );
      const doomed = pods.filter(({ spec }) => tagOf(spec).endsWith(DOOMED)).length;
      demand(doomed <= BEFORE_BREAKPOINT, 'A breakpoint holds', () => `${doomed} pods were updated`);
      const runs = state.all(kusionKinds.run).filter(isUnderWay).length;
      demand(runs <= 1, 'One run at a time', () => `${runs} are under way`);
    };
  },
};
