import { isDeepStrictEqual } from 'node:util';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { refTo } from '../../../shared/kube/object.ts';
import { demand } from '../../simulation/model/world.ts';
import { serveCharts } from '../../support/charts.ts';
import { isComplete, strategies } from '../../support/releases.ts';
import { isReady, livePods, tagOf, untilPods } from '../../support/versions.ts';
import { DOOMED, type KindOfRelease, MEMBER } from '../tenant.ts';

const REPLICAS = 4;
const [STAGING, HALF, FULL] = [0, 1, 2];

const hasTraffic = (pod: any) => isReady(pod) && pod.metadata.labels['shipper-traffic-status'] === 'enabled';
const imageOf = (release: any): string => release.spec.environment.values.image;

/** A Shipper Application, from the example chart. */
export const application: KindOfRelease = {
  name: 'application',
  controllers: ['release'],
  needsMember: true,
  servesHttp: true,
  history: [kinds.pod, shipperKinds.release],

  async deploy(tenant) {
    const repository = await serveCharts();
    tenant.cleanUps.push(repository.stop);
    const template = {
      chart: repository.chart(),
      values: { image: 'shop:v1', replicaCount: REPLICAS, serviceName: 'shop' },
      clusterRequirements: { regions: [{ name: MEMBER }] },
      strategy: { steps: strategies.vanguard },
    };
    await tenant.create(shipperKinds.application, {
      metadata: { name: 'web' },
      spec: { template, revisionHistoryLimit: 3 },
    });

    await tenant.route(['shop']);

    let [versions, stable, latest] = [1, 'v1', 'v1'];
    const contender = () =>
      tenant.until(`${latest} has a Release`, async () =>
        (await tenant.list(shipperKinds.release)).find((release) => imageOf(release) === `shop:${latest}`),
      );
    const stepTo = async (targetStep: number) =>
      tenant.patch(shipperKinds.release, (await contender()).metadata.name, { spec: { targetStep } });
    const serves = (wanted: Record<string, number>) =>
      tenant.until(`the pods with traffic are ${JSON.stringify(wanted)}`, async () => {
        const counts: Record<string, number> = {};
        for (const { spec } of (await livePods(tenant)).filter(hasTraffic))
          counts[tagOf(spec)] = (counts[tagOf(spec)] ?? 0) + 1;
        return isDeepStrictEqual(counts, wanted);
      });
    async function update(suffix = '') {
      latest = `v${++versions}${suffix}`;
      await tenant.patch(shipperKinds.application, 'web', {
        spec: { template: { values: { image: `shop:${latest}` } } },
      });
      await stepTo(HALF);
    }
    async function restsAt(tag: string) {
      latest = stable = tag;
      await untilPods(tenant, { [tag]: REPLICAS });
      await serves({ [tag]: REPLICAS });
      await tenant.until(`${tag} is complete, and is the template`, async () => {
        const { spec } = await tenant.get(shipperKinds.application, 'web');
        return isComplete(await contender()) && spec.template.values.image === `shop:${tag}`;
      });
    }
    const finish = () => stepTo(FULL).then(() => restsAt(latest));
    await finish();

    return {
      async completed() {
        await update();
        await serves({ [stable]: REPLICAS / 2, [latest]: REPLICAS / 2 });
        await finish();
      },
      async 'stepped back, then completed'() {
        await update();
        await tenant.dawdle();
        await stepTo(STAGING);
        await tenant.until(
          'it is back',
          async () => (await contender()).status.achievedStep.step === STAGING,
        );
        await serves({ [stable]: REPLICAS });
        await finish();
      },
      async aborted() {
        await update(DOOMED);
        await tenant.dawdle();
        await tenant.kube.delete(refTo(shipperKinds.release, await contender()));
        await restsAt(stable);
      },
    };
  },

  referee() {
    let hasBeenUp = false;
    return (state) => {
      const releases = state.all(shipperKinds.release);
      const serving = state.all(kinds.pod).filter(hasTraffic);
      hasBeenUp ||= releases.some(isComplete);
      // An abort deletes a Release, but its pods stay until the incumbent can take their place.
      demand(
        !hasBeenUp || serving.length >= REPLICAS,
        'No route without pods',
        () => `${serving.length} of ${REPLICAS} have traffic`,
      );
      const doomed = serving.filter(({ spec }) => tagOf(spec).endsWith(DOOMED)).length;
      demand(
        doomed <= REPLICAS / 2,
        'No traffic ahead of the steps',
        () => `${doomed} pods of a held version have it`,
      );
      const images = releases.map(imageOf);
      demand(new Set(images).size === images.length, 'One Release for each template', () => images.join());
    };
  },
};
